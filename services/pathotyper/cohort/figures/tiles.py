"""Figures of marrow's tiles."""

import io
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from pathotyper.cohort.figures.style import colour, dots, panel, wrapped
from pathotyper.core.arrays import Floats, Ints

_UMAP = ["umap_1", "umap_2"]
_GAP_PX = 4
_MAPS_ACROSS = 6


def draw_clusters(figure: Figure, tiles: pd.DataFrame, column: str) -> None:
    axes, shown = _umap(figure), tiles.dropna(subset=_UMAP)
    colours = [colour(cluster - 1) for cluster in shown[column]]
    axes.scatter(shown[_UMAP[0]], shown[_UMAP[1]], c=colours, **dots(len(shown)))
    _number(axes, shown.groupby(column)[_UMAP].median())


def draw_tree(figure: Figure, tiles: pd.DataFrame, edges: Ints) -> None:
    axes, shown = _umap(figure, 4.1), tiles.dropna(subset=_UMAP)
    x, y = shown[_UMAP].to_numpy().T
    drawn = axes.scatter(x, y, c=shown["pseudotime"], vmin=0, vmax=1, **dots(len(shown)))
    figure.colorbar(drawn, label="Pseudotime", shrink=0.6)
    centres = shown.groupby("leiden")[_UMAP].median()
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 6, "shrinkB": 6}
    for edge in edges:
        start, end = centres.reindex(edge).to_numpy()
        axes.annotate("", tuple(end), tuple(start), arrowprops=arrow)
    _number(axes, centres)


def draw_gallery(figure: Figure, jpegs: Mapping[str, Sequence[bytes]]) -> None:
    """Draw a row of pictures, all of one size, for each name."""
    rows = [[np.asarray(Image.open(io.BytesIO(jpeg))) for jpeg in row] for row in jpegs.values()]
    side, across = len(rows[0][0]), max(map(len, rows))
    step = side + _GAP_PX
    sheet = np.full((len(rows) * step, across * step, 3), 255, np.uint8)
    for down, row in enumerate(rows):
        for place, picture in enumerate(row):
            sheet[down * step :, place * step :][:side, :side] = picture
    axes = panel(figure, 0.5 + 0.6 * across, 0.1 + 0.6 * len(rows))
    axes.imshow(sheet, interpolation="none")
    axes.set_yticks(np.arange(len(rows)) * step + side / 2, list(jpegs))
    axes.set(xticks=[], ylabel="Cluster", frame_on=False)
    axes.tick_params(length=0)


def draw_shares(figure: Figure, shares: pd.DataFrame, groups: pd.Series) -> None:
    """Draw a bar for each sample, divided among the clusters.

    `shares` has a column for each cluster, and its rows are in the order of their groups.
    """
    axes = panel(figure, 6.6, 2.6)
    places = np.arange(len(shares)) + (groups.to_numpy(int) - 1) * max(0.5, len(shares) / 50)
    below = np.zeros(len(shares))
    for cluster, values in enumerate(shares.to_numpy().T, 1):
        axes.bar(places, values, 0.9, below, color=colour(cluster - 1), label=str(cluster))
        below += values
    middles = pd.Series(places).groupby(groups.to_numpy(int)).mean()
    axes.set_xticks(middles.to_numpy(), [str(group) for group in middles.index])
    axes.set(xlabel="Texture group", ylabel="Share of tiles (%)", ylim=(0, 100))
    columns = math.ceil(shares.shape[1] / 11)
    axes.legend(title="Leiden cluster", loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)


def draw_heat_maps(figure: Figure, grids: Sequence[tuple[str, Floats]], label: str) -> None:
    """Draw a heat map for each sample, from its title and its scores.

    Scores run from 0 to 1, and are NaN where there is no tile.
    """
    across = min(_MAPS_ACROSS, len(grids))
    down = math.ceil(len(grids) / across)
    figure.set_size_inches(0.8 + 1.05 * across, 0.2 + 1.4 * down)
    every = figure.subplots(down, across, squeeze=False).ravel()
    for axes in every:
        axes.set_axis_off()
    colours = colormaps["coolwarm"]
    for axes, (title, grid) in zip(every, grids, strict=False):
        drawn = axes.imshow(grid, colours, vmin=0, vmax=1, interpolation="none")
        axes.set_title("\n".join(wrapped(line, 20) for line in title.splitlines()), fontsize=7)
    figure.colorbar(drawn, ax=every, label=wrapped(label, 30), shrink=min(0.9, 2 / down))


def _umap(figure: Figure, width_in: float = 3.6) -> Axes:
    axes = panel(figure, width_in, 3.3)
    axes.set(xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])
    return axes


def _number(axes: Axes, centres: pd.DataFrame) -> None:
    disc = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "linewidth": 0.6}
    for cluster, x, y in centres.itertuples():
        axes.text(x, y, str(cluster), ha="center", va="center", fontsize=7, bbox=disc)
