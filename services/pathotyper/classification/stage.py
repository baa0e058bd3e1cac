"""The `type` task."""

from pathotyper.cells import Context, Measures, Nuclei
from pathotyper.classification.classifier import classify, feature_columns
from pathotyper.geometry import Block
from pathotyper.workspace import Task, Workspace


def assign_types(task: Task, workspace: Workspace) -> None:
    features = load_features(workspace, task.slide, task.block)
    workspace.save(classify(workspace.models.cells, features), task.slide, task.block)


def load_features(workspace: Workspace, slide: int, block: Block) -> Measures:
    return feature_columns(
        workspace.load(Nuclei, slide, block).activations,
        workspace.load(Measures, slide, block),
        workspace.load(Context, slide, block),
    )
