"""The `measure` and `context` steps."""

from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name

import numpy as np

from pathotyper.analysis import BlockPixels, NucleusLabels, Task, Workspace
from pathotyper.analysis.cells import Centres, Context, Measures, Nuclei
from pathotyper.core.arrays import Ints
from pathotyper.errors import BundleRejected
from pathotyper.features import CONTEXT_COLUMNS, CONTEXT_NAMES, FEATURE_VERSION
from pathotyper.geometry import Box
from pathotyper.stages.features.markers import measure_markers
from pathotyper.stages.features.measures import measure_cells
from pathotyper.stages.features.neighbourhoods import describe_neighbourhoods
from pathotyper.stages.features.neighbours import REACH_UM


def measure(task: Task, workspace: Workspace) -> None:
    slide, block = task.slide, task.block
    frame = workspace.frame(slide, block)
    scan = workspace.load(BlockPixels, slide, block)
    labels = workspace.load(NucleusLabels, slide, block).labels
    nuclei = workspace.load(Nuclei, slide, block)

    seen = np.zeros(labels.shape, bool)
    scene = workspace.extent(slide, block.scene).box_at(frame.mpp)
    seen[scene.clipped_to(frame.padded).slices_in(frame.padded)] = True
    for box in scan.unreadable.tolist():
        seen[Box(*box).clipped_to(frame.padded).slices_in(frame.padded)] = False
    given = nuclei.outlines_um, scan.pixels, labels, frame.mpp, seen
    measures = resolve_name(workspace.analysis.assay.image_kind.measurer)(workspace)(*given)
    workspace.save(Centres(nuclei.centres_um), slide, block)
    workspace.save(measures, slide, block)


def brightfield_measurer(workspace: Workspace) -> Callable[..., Measures]:
    return measure_cells


def fluorescence_measurer(workspace: Workspace) -> Callable[..., Measures]:
    return partial(measure_markers, with_ring=_with_ring(workspace))


def context(task: Task, workspace: Workspace) -> None:
    described = describe_cells(task, workspace, _wanted_columns(workspace))
    workspace.save(described, task.slide, task.block)


def describe_cells(
    task: Task, workspace: Workspace, names: Sequence[str], rows: Ints | None = None
) -> Context:
    """Return the neighbourhoods of a block's cells, or of only those in these distinct `rows`."""
    slide, block = task.slide, task.block
    surveyed = set(workspace.survey(slide).scenes[block.scene].blocks)
    blocks = [block, *(other for other in block.neighbours() if other in surveyed)]
    centres = [workspace.load(Centres, slide, each).xy_um for each in blocks]
    measures = [workspace.load(Measures, slide, each).values for each in blocks]

    centres_um = np.concatenate(centres)
    low_um = centres[0].min(axis=0, initial=np.inf) - REACH_UM
    high_um = centres[0].max(axis=0, initial=-np.inf) + REACH_UM
    near = ((centres_um >= low_um) & (centres_um <= high_um)).all(axis=1)
    order = np.flatnonzero(near)
    if rows is not None:
        order = np.concatenate([rows, np.setdiff1d(order, rows)])
    return describe_neighbourhoods(
        centres_um[order],
        np.concatenate(measures)[order],
        len(centres[0] if rows is None else rows),
        workspace.analysis.slides[slide].window_um(workspace.extent(slide, block.scene)),
        names,
    )


def _with_ring(workspace: Workspace) -> dict[str, bool]:
    """The outline of a whole cell already holds its membrane."""
    markers, panel = workspace.markers, workspace.analysis.settings.panel
    in_nucleus = {markers[0], *(panel.in_nucleus if panel else ())}
    is_nucleus = workspace.models.nuclei.manifest.outlines == "nucleus"
    return {marker: is_nucleus and marker not in in_nucleus for marker in markers}


def _wanted_columns(workspace: Workspace) -> tuple[str, ...]:
    # Without a classifier the cells are there to be labelled, and any feature may serve.
    if workspace.analysis.settings.all_features or "cells" not in workspace.models.by_kind:
        return CONTEXT_NAMES
    manifest = workspace.models.cells.manifest
    remedy = "Train it again with `pathotyper train cells`."
    if manifest.feature_version != FEATURE_VERSION:
        raise BundleRejected(
            f"The cell classifier reads features of version {manifest.feature_version}, "
            f"and this release computes version {FEATURE_VERSION}. {remedy}"
        )
    for name in manifest.context_features:
        if name not in CONTEXT_COLUMNS:
            raise BundleRejected(
                f"The cell classifier reads an unknown feature, {name!r}. {remedy}"
            )
    return manifest.context_features
