"""Running one task."""

import pkgutil

from pathotyper.assays import Step
from pathotyper.workspace import Task, Workspace

# By name, so that a process loads only the libraries of the steps that it is given.
_STAGES = {
    Step.SURVEY: "pathotyper.tiling.stage:survey",
    Step.CUT: "pathotyper.tiling.stage:cut",
    Step.LABEL: "pathotyper.segmentation.stage:label",
    Step.MERGE: "pathotyper.segmentation.stage:merge",
    Step.EMBED: "pathotyper.segmentation.stage:embed",
    Step.DETECT: "pathotyper.nuclei.stage:detect",
    Step.MEASURE: "pathotyper.features.stage:measure",
    Step.CONTEXT: "pathotyper.features.stage:context",
    Step.GATE: "pathotyper.classification.stage:gate",
    Step.TYPE: "pathotyper.classification.stage:assign_types",
    Step.REPORT: "pathotyper.reporting.stage:report",
}


def execute(task: Task, workspace: Workspace) -> None:
    pkgutil.resolve_name(_STAGES[task.step])(task, workspace)
