"""Genes ranked by their Spearman correlation with a read-out, for GSEA's preranked mode."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.data.files import open_table
from pathotyper.cohort.data.repeats import prefer_signed, unit_codes
from pathotyper.cohort.data.subjects import identities
from pathotyper.cohort.figures.curves import draw_bars
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.output.findings import CohortReport, Drawing, Section
from pathotyper.cohort.output.frames import write_frame
from pathotyper.core.arrays import Floats
from pathotyper.errors import InputRejected

_LEAST_SUBJECTS = 5
_MOST_SHUFFLED = 30
"""Subjects. With so few, the usual p is too small in the far tail, where genes are discovered."""
_SHUFFLED_GENES = 10_000_000
_MOST_SHUFFLES = 200_000
_SHOWN = 10
_GENES = ("symbol", "gene symbol", "hgnc symbol", "gene name", "gene", "gene id")
"""GSEA's gene sets are of symbols, so those come before other ids."""
_SYMBOL = re.compile(r"\w\S*")
_DATE = re.compile(r"\d+-(Mar|Sep|Oct|Dec)|(Mar|Sep|Oct|Dec)-\d+|\d{4}-\d\d-\d\d", re.IGNORECASE)


def rank_genes(
    data: Dataset, value: str, expression: Path, sample: str | None = None
) -> CohortReport:
    """Rank the genes by their correlation with a read-out.

    `sample` is the column whose ids the expression table uses. By default it is the subject.
    """
    ids = (data.texts(sample) if sample else data.subjects).str.casefold()
    levels = _read_expression(expression, set(ids))
    if unmatched := list(levels.index.difference(pd.Index(ids))):
        data.remarks.note(f"Only in the expression table: {list_some(unmatched, 200)}.")
    frame = data.complete(data.numbers(value))
    frame = data.without(frame, ~ids[frame.index].isin(levels.index), "no expression")
    frame = prefer_signed(data, frame)
    units = unit_codes(data, frame.index, ()).to_numpy()
    levels = levels.loc[list(ids[frame.index])].groupby(units).mean()
    values = merge_repeats(data, frame).iloc[:, 0]
    if len(values) < _LEAST_SUBJECTS or values.nunique() == 1:
        raise InputRejected(
            f"{len(values)} subjects have both {value} and expression. A ranking needs "
            f"{_LEAST_SUBJECTS}, and values that differ."
        )
    ranking = _correlations(_usable(data, levels), values)
    ends = ranking.drop(ranking.index[_SHOWN:-_SHOWN])
    found = int((ranking["q"] < 0.05).sum())
    summary = [
        f"{len(ranking):,} genes are ranked by Spearman’s r with {values.name} in {len(values):,} "
        f"subjects. {found:,} have q < 0.05 (Benjamini–Hochberg)."
    ]
    bars = dict(zip(ends["gene"], ends["r"], strict=True))
    draw = partial(draw_bars, values=bars, label=f"Spearman’s r with {values.name}")
    rows = [dict(row) for _, row in ends.iterrows()]
    text = "genes.rnk is ready for GSEAPreranked, and genes.csv holds every gene’s p and q."
    section = Section(
        "Both ends", text, {"Genes": rows}, [Drawing("ends", "Both ends of the ranking.", draw)]
    )
    files = {
        "genes.rnk": partial(ranking[["gene", "r"]].to_csv, sep="\t", header=False, index=False),
        "genes.csv": partial(write_frame, frame=ranking),
    }
    numbers = {"subjects": len(values), "genes": len(ranking), "significant": found, "ends": rows}
    return CohortReport(f"Genes by {values.name}", summary, numbers, [section], data.remarks, files)


def _read_expression(path: Path, ids: set[str]) -> pd.DataFrame:
    """A row for each sample and a column for each gene, whichever way the file lies."""
    table = open_table(path, what="expression table", expected=(*_GENES, "sample"))
    header = [name.casefold() for name in table.header]
    if not ids.isdisjoint(header):
        naming = table.find(*_GENES) or 0
        if header[naming] in ids:
            raise InputRejected("The expression table names no genes. Head their column 'gene'.")
        names, others = table.texts(naming), [i for i in range(len(header)) if i != naming]
        # Columns of other samples, or of descriptions, are only named.
        blank = np.full(len(names), np.nan)
        rows = [table.numbers(i) if header[i] in ids else blank for i in others]
        levels = pd.DataFrame(np.array(rows), [header[i] for i in others], names)
    elif not ids.isdisjoint(samples := identities(table, 0)):
        columns = np.column_stack([table.numbers(i) for i in range(1, len(header))])
        levels = pd.DataFrame(columns, samples, list(table.header[1:]))
    else:
        raise InputRejected(
            f"No id such as {list_some(sorted(ids), 3)} is in the expression table's header or "
            "first column. Name the column that holds its ids with --sample."
        )
    if levels.index.has_duplicates:
        twice = levels.index[levels.index.duplicated()][0]
        raise InputRejected(f"The expression table has {twice} twice. Remove or rename one.")
    return levels


def _usable(data: Dataset, levels: pd.DataFrame) -> pd.DataFrame:
    levels = levels.iloc[:, np.argsort(-levels.mean().to_numpy(), kind="stable")]
    genes = levels.columns
    faults = {
        "they are no gene symbols, or a spreadsheet made dates of them": np.array(
            [not _SYMBOL.fullmatch(gene) or bool(_DATE.fullmatch(gene)) for gene in genes]
        ),
        "a row of the same name has a higher mean": genes.duplicated(),
        f"they never vary, or have under {_LEAST_SUBJECTS} values": (
            (levels.max() == levels.min()) | (levels.count() < _LEAST_SUBJECTS)
        ).to_numpy(),
    }
    for fault, unfit in faults.items():
        if unfit.any():
            data.remarks.note(
                f"Genes left out because {fault}: {list_some(list(genes[unfit]), 50)}."
            )
    if (unfit := np.any(list(faults.values()), axis=0)).all():
        raise InputRejected("No gene of the expression table varies between these subjects.")
    return levels.iloc[:, np.flatnonzero(~unfit)]


def _correlations(levels: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """Spearman's r is Pearson's of the ranks, which SciPy takes for all genes at once."""
    ranks, outcome = levels.rank().to_numpy(), values.to_numpy()
    r, p = map(np.array, stats.pearsonr(ranks, stats.rankdata(outcome)[:, None], axis=0))
    for gene in np.flatnonzero(np.isnan(ranks).any(axis=0)):
        r[gene], p[gene] = stats.spearmanr(ranks[:, gene], outcome, nan_policy="omit")
    if len(values) <= _MOST_SHUFFLED:
        p = np.where(np.isnan(r), np.nan, _shuffled_p(ranks, stats.rankdata(outcome)))
    ranking = pd.DataFrame({"gene": levels.columns, "r": r, "p": p, "q": benjamini_hochberg(p)})
    return ranking.dropna().sort_values(["r", "gene"], ascending=[False, True], ignore_index=True)


def _shuffled_p(ranks: Floats, outcome: Floats) -> Floats:
    """How often any gene follows a shuffled outcome as closely as each follows the true one."""
    genes = np.nan_to_num(stats.zscore(ranks, nan_policy="omit"))
    genes /= np.linalg.norm(genes, axis=0)
    count = min(_MOST_SHUFFLES, _SHUFFLED_GENES // genes.shape[1] + 1)
    shuffles = np.random.default_rng(0).permuted(np.tile(outcome, (count, 1)), axis=1)
    chance = np.sort(np.abs(shuffles @ genes), axis=None)
    # The margin keeps rounding from breaking ties.
    weaker = chance.searchsorted(np.abs(outcome @ genes) - 1e-9)
    return np.asarray(1 - weaker / (len(chance) + 1))
