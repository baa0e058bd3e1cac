"""The program of a `TaskProcess`: tasks come on standard input, and outcomes go back on output."""

import pickle
import sys
import traceback

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.core.subprocesses import become_child
from pathotyper.errors import PathotyperError
from pathotyper.stages.execution import execute
from pathotyper.stages.process import Advance, Call, Progress


def main() -> None:
    outcomes = become_child()
    # XGBoost imports scikit-learn wherever it is installed, for a second and 100 MB.
    sys.modules["sklearn"] = None  # type: ignore[assignment]

    def progress(stage: str, share_done: float) -> None:
        send(Advance(stage, share_done))

    def send(message: object) -> None:
        pickle.dump(message, outcomes)
        outcomes.flush()

    workspace = None
    try:
        while True:
            task, changed = pickle.load(sys.stdin.buffer)
            if changed is not None:
                workspace = changed
            send(_attempt(task, workspace, progress))
    except (EOFError, BrokenPipeError):  # the parent has gone
        return


def _attempt(task: Task | Call, workspace: Workspace | None, progress: Progress) -> object:
    """The result, or the error."""
    try:
        if isinstance(task, Call):
            return task.work(progress)
        assert workspace is not None
        execute(task, workspace)
    except PathotyperError as error:
        return error
    except Exception as error:
        # A slide reader's own words may quote the header, or a name inside a zip.
        words = getattr(error, "strerror", "") if task.step in SLIDE_STEPS else error
        cause = " ".join(f"{type(error).__name__}: {words or ''}".split()).rstrip(":")
        failure = PathotyperError(f"The {task.step} step failed unexpectedly ({cause}).")
        failure.add_note(traceback.format_exc())
        return failure
    return None


if __name__ == "__main__":
    main()
