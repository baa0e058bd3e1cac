"""A process that runs tasks one at a time, so that a decoder's crash loses only one."""

import contextlib
import functools
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import TypeVar

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.core.memory import is_out_of_memory
from pathotyper.core.subprocesses import ProcessEnded, Subprocess, tell_parent
from pathotyper.errors import DeviceUnavailable, PathotyperError, TaskCrashed
from pathotyper.models.bundles.gpus import Gpu
from pathotyper.stages.execution import execute

_TRIES = 3
_FREE_MEMORY = "Close other programs, or try fewer --workers."
_T = TypeVar("_T")

Progress = Callable[[str, float], None]
"""Hears what is being done, in words, and the share of the work that is done."""


class TaskProcess:
    """A process that runs tasks. It is started on first use, and again after a crash."""

    def __init__(self, gpu: Gpu | None = None) -> None:
        self.gpu = gpu
        self._process = Subprocess(functools.partial(_prepare, gpu))
        self._workspace: Workspace | None = None
        """The one that the child holds, with all that it has loaded."""
        self.closed = False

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
        self.closed = True
        self._process.close()

    def _retry(self, attempt: Callable[[], _T], step: str, hint: str) -> _T:
        crashed = f"The {step} step ended its process {_TRIES} times."
        failure: PathotyperError = TaskCrashed(f"{crashed} {hint}")
        for _ in range(_TRIES):
            try:
                if not self.closed and self._process.ensure_running():
                    self._workspace = None
                if self.closed:  # perhaps while the child was being started
                    self._process.close()
                    break
                return attempt()
            except ProcessEnded as ended:
                short = f"Memory seems to have run out. {_FREE_MEMORY}"
                failure = TaskCrashed(f"{crashed} {short if ended.was_killed else hint}")
            except DeviceUnavailable as error:
                self._process.close()  # Most of CUDA's errors last as long as the process.
                failure = error
        raise failure


# The rest runs in the child.

_held: Workspace


def _prepare(gpu: Gpu | None) -> None:
    # XGBoost imports scikit-learn wherever it is installed, for a second and 100 MB.
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    if gpu is not None:
        from pathotyper.models.bundles.sessions import use_gpu

        use_gpu(gpu)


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
    except Exception as error:
        if is_out_of_memory(error):
            raise PathotyperError(f"The {step} step ran out of memory. {_FREE_MEMORY}") from None
        # A slide reader's own words may quote the header, or a name inside a zip.
        words = getattr(error, "strerror", "") if step in SLIDE_STEPS else error
        cause = " ".join(f"{type(error).__name__}: {words or ''}".split()).rstrip(":")
        failure = PathotyperError(f"The {step} step failed unexpectedly ({cause}).")
        failure.add_note(traceback.format_exc())
        raise failure from None
