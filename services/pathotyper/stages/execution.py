"""Running one task."""

import pkgutil

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.steps import CONTRACTS
from pathotyper.errors import NoPixelSize


def execute(task: Task, workspace: Workspace) -> None:
    contract = CONTRACTS[task.step]
    # By name, so that a process loads only the libraries of the steps that it is given.
    function = pkgutil.resolve_name(f"{__package__}.{contract.stage}.stage:{contract.function}")
    try:
        function(task, workspace)
    except NoPixelSize:
        if workspace.analysis.assay.gives_pathotype:
            from pathotyper.stages.likely_size import open_or_suggest

            open_or_suggest(workspace.slide_paths[task.slide], None)
        raise
