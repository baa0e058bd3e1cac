"""A process that runs tasks one at a time, so that a decoder's crash loses only one."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pathotyper.core.subprocesses import Child, kill_child, start_child
from pathotyper.errors import PathotyperError, TaskCrashed

if TYPE_CHECKING:  # `head_start` comes before the slow imports
    from pathotyper.analysis import Task, Workspace

_TRIES = 3
_PROGRAM = "pathotyper.stages.child"
_T = TypeVar("_T")
_started_early: list[Child] = []

Progress = Callable[[str, float], None]
"""Hears what is being done, in words, and the share of the work that is done."""


class Call(NamedTuple):
    step: str
    work: Callable[[Progress], object]


class Advance(NamedTuple):
    stage: str
    share_done: float


class TaskProcess:
    """Started on first use, and again after a crash.

    The pools of `multiprocessing` would not do: one crash breaks a whole pool, and their children
    run the caller's script again unless it guards its main block.
    """

    def __init__(self) -> None:
        self._child: Child | None = None
        self._workspace: Workspace | None = None
        self._closed = False

    def run(self, task: Task, workspace: Workspace) -> None:
        """Run a task to its end, and raise any `PathotyperError` that it raised."""
        hint = "The slide may be damaged, or memory short: try fewer --workers."
        self._try(task, workspace, hint, lambda stage, share_done: None)

    def call(self, step: str, work: Callable[[Progress], _T], on_progress: Progress) -> _T:
        """As `run`, for work that is no part of an analysis. It and its result are pickled."""
        result: _T = self._try(Call(step, work), None, "Memory may be short.", on_progress)
        return result

    def close(self) -> None:
        """End the process, even in the middle of another thread's `run`."""
        self._closed = True
        self._stop()

    def _try(
        self, task: Task | Call, workspace: Workspace | None, hint: str, on_progress: Progress
    ) -> Any:
        for _ in range(_TRIES):
            if self._closed:
                break
            try:
                outcome = self._exchange(task, workspace, on_progress)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self._stop()
                continue
            except Exception:  # from `on_progress`; the process is still at work
                self._stop()
                raise
            if isinstance(outcome, PathotyperError):
                raise outcome
            return outcome
        raise TaskCrashed(f"The {task.step} step ended its process {_TRIES} times. {hint}")

    def _exchange(
        self, task: Task | Call, workspace: Workspace | None, on_progress: Progress
    ) -> Any:
        child = self._child = self._child or _next_child()
        assert child.stdin is not None
        assert child.stdout is not None
        pickle.dump((task, None if workspace == self._workspace else workspace), child.stdin)
        child.stdin.flush()
        self._workspace = workspace
        while isinstance(outcome := pickle.load(child.stdout), Advance):
            on_progress(*outcome)
        return outcome

    def _stop(self) -> None:
        child, self._child, self._workspace = self._child, None, None
        kill_child(child)


@contextlib.contextmanager
def head_start() -> Iterator[None]:
    """Start the first process now, so that it loads its libraries while the caller loads theirs."""
    _started_early.append(start_child(_PROGRAM))
    try:
        yield
    finally:
        while _started_early:
            kill_child(_started_early.pop())


def _next_child() -> Child:
    try:
        return _started_early.pop()
    except IndexError:
        return start_child(_PROGRAM)
