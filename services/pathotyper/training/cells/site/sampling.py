"""The labelled cells of one slide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pathotyper.analysis import Analysis, Workspace
from pathotyper.analysis.cells import Measures, Nuclei
from pathotyper.annotations import Annotation
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import PixelSize
from pathotyper.stages.classification.stage import load_features
from pathotyper.training.cells.site.matching import (
    NONE,
    MarkedNuclei,
    as_marks,
    match_marks,
    require_own_slide,
)

_MARGIN_PX = 640
"""A whole neighbourhood, even at 0.1 µm/px."""
_FEWEST_TO_JUDGE = 10


class SlideSample(NamedTuple):
    features: Measures
    """Of the nuclei that have a label."""
    matching: MarkedNuclei
    pixel_size: PixelSize


def near_annotations(analysis: Analysis, shapes: Sequence[Annotation]) -> Analysis:
    """Return the analysis of one slide, without the parts that no label's features depend on."""
    bounds = shapely.bounds(shapely.get_parts(np.array([each.geometry for each in shapes])))
    squares = np.unique(bounds // _MARGIN_PX + (-1, -1, 2, 2), axis=0) * _MARGIN_PX
    region = shapely.union_all(shapely.box(*squares.T))
    (slide,) = analysis.slides
    if slide.region_wkb is not None:
        region = region.intersection(shapely.from_wkb(slide.region_wkb)).buffer(0)
    narrowed = slide.model_copy(update={"region_wkb": region.wkb})
    return analysis.model_copy(update={"slides": (narrowed,)})


def sample_slide(
    workspace: Workspace, scene: int | None, shapes: Sequence[Annotation], types: Ints
) -> SlideSample:
    """Match a slide's shapes to its nuclei, and return the labelled cells' features.

    `types` are those of the `shapes`. Only labelled cells' features are kept in memory.
    """
    scenes = workspace.survey(0).scenes
    if (scene is None and len(scenes) > 1) or (scene or 0) >= len(scenes):
        raise InputRejected(
            f"Give the scene that was annotated, from 1 to {len(scenes)}, in a manifest's column "
            "named scene."
        )
    blocks, pixel_size = scenes[scene or 0].blocks, scenes[scene or 0].extent.pixel_size
    outlines = [np.empty(0, object)]
    centres: list[Floats] = [np.empty((0, 2))]
    for block in blocks:
        nuclei = workspace.load(Nuclei, 0, block)
        outlines.append(nuclei.outlines_um.polygons())
        centres.append(nuclei.centres_um)
    marks = as_marks(shapes, types, pixel_size)
    matching = match_marks(marks, np.concatenate(outlines), np.concatenate(centres))
    if matching.marks >= _FEWEST_TO_JUDGE:
        require_own_slide(matching)

    names: tuple[str, ...] = ()
    rows = []
    by_block = np.split(matching.labels != NONE, np.cumsum([len(each) for each in centres]))[1:-1]
    for block, labelled in zip(blocks, by_block, strict=True):
        if labelled.any():
            table = load_features(workspace, 0, block)
            names = table.names
            rows.append(table.values[labelled])
    values = np.vstack(rows) if rows else np.empty((0, 0), np.float32)
    return SlideSample(Measures(names, values), matching, pixel_size)
