"""The `type` task."""

import numpy as np

from pathotyper.cells import Centres, Context, Measures, Nuclei, Types
from pathotyper.classification.classifier import classify, feature_columns
from pathotyper.geometry import Block
from pathotyper.workspace import Task, Workspace


def assign_types(task: Task, workspace: Workspace) -> None:
    slide, block = task.slide, task.block
    if "cells" in workspace.models.by_kind:
        types = classify(workspace.models.cells, load_features(workspace, slide, block))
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
