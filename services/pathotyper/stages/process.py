"""A process that runs tasks one at a time, so that a decoder's crash loses only one."""

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import TypeVar

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.core.subprocesses import ProcessEnded, Subprocess, tell_parent
from pathotyper.errors import PathotyperError, TaskCrashed
from pathotyper.stages.execution import execute

_TRIES = 3
_T = TypeVar("_T")

Progress = Callable[[str, float], None]
"""Hears what is being done, in words, and the share of the work that is done."""


class TaskProcess:
    """A process that runs tasks. It is started on first use, and again after a crash."""

    def __init__(self) -> None:
        self._process = Subprocess(_prepare)
        self._workspace: Workspace | None = None
        """The one that the child holds, with all that it has loaded."""
        self._closed = False

    def run(self, task: Task, workspace: Workspace) -> None:
        """Run a task to its end, and raise any `PathotyperError` that it raised."""

        def attempt() -> None:
            held, self._workspace = self._workspace, workspace
            self._process.call(_run_task, task, None if workspace == held else workspace)

        hint = "The slide may be damaged, or memory short: try fewer --workers."
        self._retry(attempt, task.step, hint)

    def call(self, step: str, work: Callable[[Progress], _T], on_progress: Progress) -> _T:
        """Run work that is no part of an analysis, as `run` does. It and its result are pickled."""

        def attempt() -> _T:
            result: _T = self._process.call(_run_work, step, work, on_message=on_progress)
            return result

        return self._retry(attempt, step, "Memory may be short.")

    def close(self) -> None:
        """End the process, even in the middle of another thread's `run`."""
        self._closed = True
        self._process.close()

    def _retry(self, attempt: Callable[[], _T], step: str, hint: str) -> _T:
        for _ in range(_TRIES):
            with contextlib.suppress(ProcessEnded):
                if not self._closed and self._process.ensure_running():
                    self._workspace = None
                if self._closed:  # perhaps while the child was being started
                    self._process.close()
                    break
                return attempt()
        raise TaskCrashed(f"The {step} step ended its process {_TRIES} times. {hint}")


# The rest runs in the child.

_held: Workspace


def _prepare() -> None:
    # XGBoost imports scikit-learn wherever it is installed, for a second and 100 MB.
    sys.modules["sklearn"] = None  # type: ignore[assignment]


def _run_task(task: Task, changed: Workspace | None) -> None:
    global _held
    if changed is not None:
        _held = changed
    with _reporting_bugs(task.step):
        execute(task, _held)


def _run_work(step: str, work: Callable[[Progress], _T]) -> _T:
    with _reporting_bugs(step):
        return work(tell_parent)


@contextlib.contextmanager
def _reporting_bugs(step: str) -> Iterator[None]:
    try:
        yield
    except PathotyperError:
        raise
    except MemoryError:
        raise PathotyperError(f"The {step} step ran out of memory. Try fewer --workers.") from None
    except Exception as error:
        # A slide reader's own words may quote the header, or a name inside a zip.
        words = getattr(error, "strerror", "") if step in SLIDE_STEPS else error
        cause = " ".join(f"{type(error).__name__}: {words or ''}".split()).rstrip(":")
        failure = PathotyperError(f"The {step} step failed unexpectedly ({cause}).")
        failure.add_note(traceback.format_exc())
        raise failure from None
