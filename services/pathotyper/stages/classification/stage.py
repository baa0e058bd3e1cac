"""The `gate` and `type` tasks."""

import numpy as np

from pathotyper.analysis import MarkerGates, Task, Workspace
from pathotyper.analysis.cells import Centres, Context, Measures, Nuclei, Types, marker_column
from pathotyper.geometry import Block
from pathotyper.stages.classification.classifier import classify, feature_columns, select
from pathotyper.stages.classification.gates import set_gate, type_by_gates


def gate(task: Task, workspace: Workspace) -> None:
    survey, panel = workspace.survey(task.slide), workspace.analysis.settings.panel
    given = panel.given_gates(workspace.analysis.biopsy.batch) if panel else {}
    tables = (workspace.load(Measures, task.slide, block) for block in survey.blocks)
    columns = [marker_column(channel.marker) for channel in survey.channels]
    means = np.vstack(
        [np.empty((0, len(columns)), np.float32), *(select(t, columns) for t in tables)]
    )
    gates = {
        channel.marker: set_gate(values, channel, given.get(channel.marker))
        for channel, values in zip(survey.channels, means.T, strict=True)
        if len(values)
    }
    workspace.save(MarkerGates(by_marker=gates), task.slide)


def assign_types(task: Task, workspace: Workspace) -> None:
    slide, block = task.slide, task.block
    if "cells" in workspace.models.by_kind:
        types = classify(workspace.models.cells, load_features(workspace, slide, block))
    elif panel := workspace.gated_types:
        gates = workspace.load(MarkerGates, slide).by_marker
        types = type_by_gates(workspace.load(Measures, slide, block), gates, panel)
    elif (classes := len(workspace.cell_types)) > 1:
        chances = workspace.load(Nuclei, slide, block).activations[:, :classes]
        types = Types(chances, chances.argmax(axis=1).astype(np.uint8))
    else:
        count = len(workspace.load(Centres, slide, block).xy_um)
        types = Types(np.ones((count, 1), np.float32), np.zeros(count, np.uint8))
    workspace.save(types, slide, block)


def load_features(workspace: Workspace, slide: int, block: Block) -> Measures:
    return feature_columns(
        workspace.load(Nuclei, slide, block).activations,
        workspace.load(Measures, slide, block),
        workspace.load(Context, slide, block),
    )
