"""The tiles of a cohort's samples, in one table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from pathotyper.cohort.output.findings import Remarks
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import InputRejected
from pathotyper.models.assays import load_assay
from pathotyper.readouts.marrow.form import EMBEDDING_KEY, TILES_FILE


class CohortTiles(NamedTuple):
    table: pd.DataFrame
    """Each one's place and make-up."""
    samples: Ints
    """The line of each one's sample."""
    embeddings: Floats
    jpegs: list[bytes]


def gather_tiles(source: ResultSource, samples: pd.DataFrame, remarks: Remarks) -> CohortTiles:
    """Read the tiles of these samples into one table.

    `samples` are rows of `source`, a core to each, whose biopsies all have tiles.
    """
    tables, embeddings, bundles = [], [], set()
    for _, own in samples.groupby("biopsy", sort=False):
        with source.file(own.iloc[0], TILES_FILE) as path:
            try:
                stored = pq.read_table(path)
                bundles.add((stored.schema.metadata or {})[EMBEDDING_KEY])
            except (OSError, ValueError, KeyError):
                raise InputRejected(f"{path} is damaged. Analyse that biopsy again.") from None
        if len(bundles) > 1:
            raise InputRejected(
                "The tiles were embedded by different bundles, and cannot be compared. Analyse "
                "every slide with the same one."
            )
        tiles = stored.to_pandas()
        lines = dict(zip(own["core"].astype("string").fillna(""), own.index, strict=True))
        # Where only some of a biopsy's slides were seen to be arrays, the others are in no sample.
        tiles = tiles.assign(line=tiles.pop("core").fillna("").map(lines)).dropna(subset="line")
        vectors = tiles.filter(regex=r"^embedding_\d+$")
        tables.append(tiles.drop(columns=vectors.columns))
        embeddings.append(vectors.to_numpy(np.float32))
    table = pd.concat(tables, ignore_index=True)
    found, jpegs = table.pop("line").to_numpy(int), table.pop("jpeg").tolist()
    remarks.leave_out("no tiles", samples.index.difference(pd.Index(found)).tolist())
    return CohortTiles(table, found, np.concatenate(embeddings), jpegs)


def embedded_biopsies(source: ResultSource) -> pd.Series:
    """Return the biopsies that have tiles, or raise an error that says how to make them."""
    results = source.results
    if "tiles" not in results:
        raise InputRejected("No result is of evaluable marrow. Analyse it with --assay marrow.")
    if results["tiles"].isna().all():
        advice = load_assay("marrow").training["embedding"]
        raise InputRejected(f"These slides were analysed without an embedding bundle. {advice}")
    return results.loc[results["tiles"].astype("Int64").fillna(0) > 0, "biopsy"]
