"""Opening what was sent, in other processes: a decoder may crash or hang on it."""

import logging
import os
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pathotyper.core.subprocesses import Child, kill_child, start_child
from pathotyper.errors import PathotyperError, SlideRejected

_MAX_PROCESSES = 4
_PATIENCE_SECONDS = 2
_SLOWEST_BYTES_PER_SECOND = 10 * 2**20
"""Of unpacking and hashing, which a large file is given time for."""

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class Examiner:
    """It keeps `kept` processes, and starts others only while slow files hold those up."""

    def __init__(self, seconds: float, kept: int = 1) -> None:
        self._seconds, self._changed, self._busy = seconds, threading.Condition(), 0
        self._kept = kept
        self._idle: list[Child] = []

    def run(self, function: Callable[..., _T], file: Path, *arguments: object) -> _T:
        """`function(file, *arguments)`, or `SlideRejected` if that dies or takes too long."""
        seconds = self._seconds + file.stat().st_size / _SLOWEST_BYTES_PER_SECOND
        child = self._take()
        try:
            if child is None or not _answers(child):
                kill_child(child)
                child = _start()
            outcome: _T | PathotyperError = _exchange(child, (seconds, function, file, *arguments))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            _log.warning("A file ended or stalled the process that opened it.")
            kill_child(child)
            child = None
            raise SlideRejected(
                "The file crashed or stalled its decoder, or needs more memory than there is. "
                "Copy it again, or export it as a tiled TIFF."
            ) from None
        finally:
            self._give_back(child)
        if isinstance(outcome, PathotyperError):
            raise outcome
        return outcome

    def _take(self) -> Child | None:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or self._busy < self._kept, _PATIENCE_SECONDS)
            self._changed.wait_for(lambda: self._busy < _MAX_PROCESSES)
            self._busy += 1
            return self._idle.pop() if self._idle else None

    def _give_back(self, child: Child | None) -> None:
        with self._changed:
            if child is not None and len(self._idle) < self._kept:
                self._idle.append(child)
                child = None
            self._busy -= 1
            self._changed.notify_all()
        kill_child(child)


def _start() -> Child:
    child = start_child("pathotyper.server.api.examination")
    if not _answers(child):  # a failure to start is no fault of the slide's
        kill_child(child)
        raise RuntimeError("The examiner did not start.")
    return child


def _answers(child: Child) -> bool:
    """Asked before each call. `poll` would pass a killed process until all its threads are gone."""
    assert child.stdin is not None
    assert child.stdout is not None
    try:
        os.write(child.stdin.fileno(), b".")
    except BrokenPipeError:
        return False
    return bool(child.stdout.read(1))


def _exchange(child: Child, call: tuple[object, ...]) -> Any:
    assert child.stdin is not None
    assert child.stdout is not None
    pickle.dump(call, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)
