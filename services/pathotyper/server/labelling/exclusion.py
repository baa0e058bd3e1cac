"""Cells that no call rests on: those of excluded fragments, and of slides that the assay cannot
read. No model learns from them, and above all they give no error rate."""

from collections.abc import Callable

import numpy as np

from pathotyper.analysis import Fragment, TissueMap, Workspace
from pathotyper.core.arrays import Bools, Floats
from pathotyper.stages.reporting.blocks import FragmentFinder


def excluded_fragments(workspace: Workspace, slide: int) -> list[Fragment]:
    review = workspace.analysis.review
    if all(area.decision != "excluded" for area in review.areas):  # to spare a round the loading
        return []
    return review.excluded(slide, workspace.load(TissueMap, slide).fragments)


def counted_in(workspace: Workspace, slide: int, scene: int) -> Callable[[Floats], Bools]:
    """Return a function that says, from cells' centres in µm, which a model may learn from."""
    assay, survey = workspace.analysis.assay, workspace.survey(slide)
    is_fine = assay.resolution.is_evaluable(*survey.scenes[scene].extent.pixel_size)
    if not (is_fine and assay.reads_stain(survey.stain, has_cells=True)):
        return lambda centres_um: np.zeros(len(centres_um), bool)
    if not (numbers := [fragment.number for fragment in excluded_fragments(workspace, slide)]):
        return lambda centres_um: np.ones(len(centres_um), bool)
    fragments = workspace.load(TissueMap, slide).fragments
    finder = FragmentFinder([fragment for fragment in fragments if fragment.scene == scene])
    return lambda centres_um: ~np.isin(finder.numbers(centres_um), numbers)
