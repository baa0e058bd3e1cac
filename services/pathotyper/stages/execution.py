"""Running one task."""

import pkgutil

from pathotyper.analysis import Task, Workspace
from pathotyper.models.assays import Step

# By name, so that a process loads only the libraries of the steps that it is given.
_STAGES = {
    Step.SURVEY: "pathotyper.stages.tiling.stage:survey",
    Step.CUT: "pathotyper.stages.tiling.stage:cut",
    Step.LABEL: "pathotyper.stages.segmentation.stage:label",
    Step.MERGE: "pathotyper.stages.segmentation.stage:merge",
    Step.EMBED: "pathotyper.stages.segmentation.stage:embed",
    Step.DETECT: "pathotyper.stages.nuclei.stage:detect",
    Step.MEASURE: "pathotyper.stages.features.stage:measure",
    Step.CONTEXT: "pathotyper.stages.features.stage:context",
    Step.GATE: "pathotyper.stages.classification.stage:gate",
    Step.TYPE: "pathotyper.stages.classification.stage:assign_types",
    Step.REPORT: "pathotyper.stages.reporting.stage:report",
}


def execute(task: Task, workspace: Workspace) -> None:
    pkgutil.resolve_name(_STAGES[task.step])(task, workspace)
