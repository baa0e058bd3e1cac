"""Where marrow's tiles score high, and what such tiles are made of."""

from functools import partial

import numpy as np
import pandas as pd

from pathotyper.cohort.data import Dataset
from pathotyper.cohort.figures.curves import draw_bars
from pathotyper.cohort.figures.style import axis_label
from pathotyper.cohort.figures.tiles import draw_heat_maps
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.predict.model import Model
from pathotyper.core.arrays import Floats

_PLACE = ("slide", "scene", "tile_row", "tile_column")
_MAKEUP = ("_percent", "nuclei_per_mm2", "nucleus_area_um2")
"""How the columns end that say what a tile holds. They follow its place."""
_MOST_MAPS = 24
_MOST_BARS = 20


def explain_tiles(data: Dataset, model: Model) -> Subanalysis:
    """Show where tiles score high, and what those hold.

    The result is empty unless the rows are tiles, as `cohort texture` writes them.
    """
    header, lines = data.table.header, model.outcomes.index
    if not set(_PLACE) <= set(header):
        return Subanalysis([], {}, [])
    scores = pd.DataFrame(model.held_out.scores, lines, model.outcomes.cat.categories)
    scores = scores.iloc[:, 1:] if scores.shape[1] == 2 else scores
    own = header[header.index("tile_row") :]
    makeup = [data.numbers(name).loc[lines] for name in own if name.endswith(_MAKEUP)]
    rows: list[Row] = [
        {"class": name, "measure": measure.name, "spearman": measure.corr(score, "spearman")}
        for name, score in scores.items()
        for measure in makeup
        if measure.nunique() > 1 and score[measure.notna()].nunique() > 1
    ]
    sections = [_heat_maps(data, model, scores)]
    if rows:
        strongest = sorted(rows, key=lambda row: -abs(row["spearman"]))[:_MOST_BARS]
        several = scores.shape[1] > 1
        bars = {
            f"{row['class']}: " * several + axis_label(row["measure"]): row["spearman"]
            for row in strongest
        }
        draw = partial(draw_bars, values=bars, label="Spearman’s correlation with the score")
        text = (
            "An embedding’s columns have no names, so each tile’s score is set against what the "
            "tile holds. Tiles of one sample are not independent, so no p is given."
        )
        drawings = [Drawing("makeup", "Over all held-out tiles.", draw)]
        sections.append(Section("What high-scoring tiles hold", text, drawings=drawings))
    return Subanalysis([], {"tile_makeup": rows}, sections)


def _heat_maps(data: Dataset, model: Model, scores: pd.DataFrame) -> Section:
    lines, two_classes = scores.index, scores.shape[1] == 1
    tiles = pd.concat(map(data.numbers, _PLACE), axis=1).loc[lines]
    own_class = model.held_out.scores[np.arange(len(lines)), model.rows.classes]
    tiles["score"] = scores.iloc[:, 0] if two_classes else own_class
    samples = tiles.dropna().groupby(pd.Series(model.rows.samples, lines))
    ranked = samples["score"].mean().sort_values(ascending=False)
    steps = np.unique(np.linspace(0, len(ranked) - 1, _MOST_MAPS).round().astype(int))
    names, outcome, grids = _names(data, lines), model.outcomes.name, []
    for sample, mean in ranked.iloc[steps].items():
        own = samples.get_group(sample)
        first = own.index[0]
        title = f"{names[first]}\n{outcome} {model.outcomes[first]}\n{mean:.2f}"
        grids.append((title, _grid(own)))
    label = f"Score for {outcome} {scores.columns[0]}" if two_classes else "Score for its class"
    text = (
        f"Up to {_MOST_MAPS} samples, from the highest mean score to the lowest. Each is headed by "
        "its subject, its true class and its score. predict-rows.csv has "
        "every tile’s place and score."
    )
    draw = partial(draw_heat_maps, grids=grids, label=label)
    return Section("Heat maps", text, drawings=[Drawing("heat-maps", "A square is a tile.", draw)])


def _grid(tiles: pd.DataFrame) -> Floats:
    """Of the sample's scene that has most tiles."""
    fullest = max((own for _, own in tiles.groupby(["slide", "scene"])), key=len)
    places = fullest[["tile_row", "tile_column"]].to_numpy(int)
    places = places - places.min(axis=0)
    grid = np.full(places.max(axis=0) + 1, np.nan)
    grid[tuple(places.T)] = fullest["score"]
    return grid


def _names(data: Dataset, lines: pd.Index) -> pd.Series:
    """Each row's subject, unless that is the name of a biopsy, which may be a file's."""
    subjects = data.subjects.loc[lines].astype(str)
    if "biopsy" in data.table.header:
        pairs = zip(subjects, data.texts("biopsy").loc[lines], strict=True)
        if any(biopsy in subject for subject, biopsy in pairs):
            return pd.Series(subjects.factorize()[0] + 1, lines).map("Subject {}".format)
    return subjects
