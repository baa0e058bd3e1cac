"""Marrow's textures: the clusters of a cohort's tiles, and each sample's share of them."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pathotyper.analysis import Biopsy
from pathotyper.cohort.data.origins import ORIGINS
from pathotyper.cohort.figures import tiles as figures
from pathotyper.cohort.figures.style import axis_label
from pathotyper.cohort.output.findings import CohortReport, Drawing, Remarks, Row, Section
from pathotyper.cohort.output.frames import join_columns, write_frame
from pathotyper.cohort.table.cores import by_core
from pathotyper.cohort.table.joining import join_clinical
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.cohort.texture import clusters
from pathotyper.cohort.texture.tiles import CohortTiles, embedded_biopsies, gather_tiles
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import InputRejected
from pathotyper.training.cells.embedding import MAP_CELLS, embed_cells

_FEWEST_TILES = 20
_GALLERY_TILES = 10
_MAKEUP = r"_percent$|^nuclei_per_mm2$"


def texture(
    source: ResultSource,
    clinical: Path | None = None,
    subject: str | None = None,
    k: int | None = None,
    resolution: float = 1.0,
) -> CohortReport:
    embedded, remarks = embedded_biopsies(source), Remarks()
    samples = by_core(source).results
    readouts = [name for name in samples if name not in ("core", "sample", *_identifying(samples))]
    problems: list[Row] = []
    if clinical is not None:
        samples, by, problems = join_clinical(samples, clinical, subject)
        remarks.note(f"The clinical table is joined by {' and '.join(by)}.")
        if problems:
            remarks.note(f"The page lists the rows that did not fit: {len(problems):,}.")
    usable = samples["biopsy"].isin(embedded)
    remarks.leave_out("no tiles", samples.index[~usable].tolist())
    if not usable.any():
        raise InputRejected("No image is large enough to hold a tile.")
    tiles = gather_tiles(source, samples[usable], remarks)
    if len(tiles.table) < _FEWEST_TILES:
        raise InputRejected(f"There are {len(tiles.table)} tiles, and {_FEWEST_TILES} are needed.")

    points = clusters.principal_components(tiles.embeddings)
    leiden, means = clusters.leiden_clusters(points, resolution), clusters.k_means(points, k)
    makeup = tiles.table.filter(regex=_MAKEUP).dropna(axis=1, how="all")
    fat = makeup.get("fat_percent", pd.Series(np.zeros(len(makeup))))
    path = clusters.trajectory(points, leiden, int(fat.groupby(leiden).mean().argmax()))
    shown = clusters.spread_sample(len(points), MAP_CELLS)
    places = np.full((len(points), 2), np.nan)
    places[shown] = embed_cells(tiles.embeddings[shown])
    found = pd.DataFrame({"leiden": leiden + 1, "kmeans": means + 1, "pseudotime": path.pseudotime})
    found[["umap_1", "umap_2"]] = places

    by_sample = _by_sample(tiles, points, found)
    tree = partial(figures.draw_tree, tiles=found, edges=path.edges + 1)
    sections = [
        _kinds("Leiden", tiles, points, found, "leiden", makeup),
        Section(
            "Trajectory",
            "The shortest tree through the Leiden clusters, from the one with most fat. It orders "
            "textures by their likeness, and is no evidence that one turns into another.",
            drawings=[Drawing("trajectory", "Tiles by their distance along the tree.", tree)],
        ),
        _kinds("k-means", tiles, points, found, "kmeans", makeup),
        _samples(by_sample),
    ]
    if problems:
        sections.append(Section("Rows to look at", tables={"Unmatched": problems[:500]}))
    counts = {"tiles": len(points), "samples": len(by_sample)}
    counts |= {"leiden_clusters": leiden.max() + 1, "kmeans_clusters": means.max() + 1}
    summary = [
        "{tiles:,} tiles from {samples:,} samples fall into {leiden_clusters} Leiden clusters and "
        "{kmeans_clusters} k-means clusters.".format(**counts)
    ]
    context = samples.drop(columns=readouts).loc[tiles.samples].reset_index(drop=True)
    vectors = pd.DataFrame(tiles.embeddings).add_prefix("embedding_")
    own = pd.concat([tiles.table, found, vectors], axis=1)
    frames = {
        "texture-tiles.parquet": join_columns(context, own),
        "texture-samples.csv": join_columns(samples.drop(columns="tiles"), by_sample),
    }
    files = {name: partial(write_frame, frame=frame) for name, frame in frames.items()}
    numbers = counts | {"trajectory": path.edges + 1, "problems": problems}
    return CohortReport("Marrow texture", summary, numbers, sections, remarks, files)


def _identifying(samples: pd.DataFrame) -> list[str]:
    """The columns of the results that go beside each tile."""
    return [name for name in ("biopsy", *Biopsy.model_fields, *ORIGINS) if name in samples]


def _by_sample(tiles: CohortTiles, points: Floats, found: pd.DataFrame) -> pd.DataFrame:
    """Indexed by line. As in the study, samples are grouped by the means of their tiles."""
    centres = pd.DataFrame(points).groupby(tiles.samples).mean()
    shares = [
        (100 * pd.crosstab(tiles.samples, found[name], normalize="index")).rename(
            columns=f"{name}_{{}}_percent".format
        )
        for name in ("leiden", "kmeans")
    ]
    own = found.groupby(tiles.samples).agg(
        tiles=("leiden", "size"), mean_pseudotime=("pseudotime", "mean")
    )
    own["texture_group"] = clusters.k_means(centres.to_numpy(), None) + 1
    return pd.concat([own, *shares], axis=1).round(3).convert_dtypes()


def _kinds(
    method: str,
    tiles: CohortTiles,
    points: Floats,
    found: pd.DataFrame,
    name: str,
    makeup: pd.DataFrame,
) -> Section:
    rows, gallery = [], {}
    for cluster, own in found.groupby(name):
        members = own.index.to_numpy()
        counts = {"tiles": len(members), "samples": len(np.unique(tiles.samples[members]))}
        means = {f" {axis_label(n)}": value for n, value in makeup.loc[members].mean().items()}
        rows.append({"cluster": cluster, **counts, **means})
        typical = _typical(points[members], tiles.samples[members])
        gallery[str(cluster)] = [tiles.jpegs[index] for index in members[typical]]
    mapped = partial(figures.draw_clusters, tiles=found, column=name)
    drawings = [
        Drawing(f"{name}-umap", f"A UMAP of up to {MAP_CELLS:,} tiles.", mapped),
        Drawing(
            f"{name}-gallery",
            "Each cluster’s most typical tiles, from as many samples as it has. The network saw "
            "them in grey.",
            partial(figures.draw_gallery, jpegs=gallery),
        ),
    ]
    text = "A cluster that only a few samples have may show their staining or their scan."
    return Section(f"{method} clusters", text, {"Means of their tiles": rows}, drawings)


def _typical(points: Floats, samples: Ints) -> Ints:
    """Those nearest the centre, with each sample taking its turn."""
    order = np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1))
    turns = pd.Series(samples[order]).groupby(samples[order]).cumcount()
    return np.asarray(order[np.argsort(turns.to_numpy(), kind="stable")][:_GALLERY_TILES])


def _samples(by_sample: pd.DataFrame) -> Section:
    ordered = by_sample.sort_values(["texture_group", "mean_pseudotime"])
    shares = ordered.filter(regex="^leiden_").astype(float)
    draw = partial(figures.draw_shares, shares=shares, groups=ordered["texture_group"])
    text = (
        "Samples are grouped by k-means on the mean embedding of their tiles. "
        "texture-samples.csv has each one’s group and shares."
    )
    return Section("Samples", text, drawings=[Drawing("shares", "A bar for each sample.", draw)])
