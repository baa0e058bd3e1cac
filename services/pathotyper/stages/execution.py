"""Running one task."""

import pkgutil

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.steps import CONTRACTS


def execute(task: Task, workspace: Workspace) -> None:
    contract = CONTRACTS[task.step]
    # By name, so that a process loads only the libraries of the steps that it is given.
    function = pkgutil.resolve_name(f"{__package__}.{contract.stage}.stage:{contract.function}")
    function(task, workspace)
