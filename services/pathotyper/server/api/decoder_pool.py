"""Opening what was sent, in other processes: a decoder may crash or hang on it."""

import errno
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pathotyper.core.subprocesses import ProcessEnded, Subprocess
from pathotyper.errors import PathotyperError, SlideRejected, StoreUnavailable

_MAX_PROCESSES = 4
_PATIENCE_SECONDS = 2
_SLOWEST_BYTES_PER_SECOND = 10 * 2**20
"""Of unpacking and hashing, which a large file is given time for."""
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class DecoderPool:
    """A pool of processes that open users' files.

    It keeps `kept` processes, and starts others only while slow files hold those up.
    """

    def __init__(self, seconds: float, kept: int = 1) -> None:
        self._seconds, self._changed, self._busy = seconds, threading.Condition(), 0
        self._kept = kept
        self._idle: list[Subprocess] = []

    def run(self, function: Callable[..., _T], file: Path, *arguments: object) -> _T:
        """Return `function(file, *arguments)` from another process.

        Raises `SlideRejected` if that process dies or takes too long.
        """
        seconds = self._seconds + file.stat().st_size / _SLOWEST_BYTES_PER_SECOND
        process, is_running = self._take(), False
        try:
            process.ensure_running()  # a failure to start is no fault of the slide's
            is_running = True
            result: _T = process.call(_attempt, seconds, function, file, *arguments)
            return result
        except ProcessEnded:
            if not is_running:
                raise
            is_running = False
            _log.warning("A file ended or stalled the process that opened it.")
            raise SlideRejected(
                "The file crashed or stalled its decoder, or needs more memory than there is. "
                "Copy it again, or export it as a tiled TIFF."
            ) from None
        finally:
            self._give_back(process, is_running)

    def _take(self) -> Subprocess:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or self._busy < self._kept, _PATIENCE_SECONDS)
            self._changed.wait_for(lambda: self._busy < _MAX_PROCESSES)
            self._busy += 1
            return self._idle.pop() if self._idle else Subprocess(_prepare)

    def _give_back(self, process: Subprocess, is_running: bool) -> None:
        with self._changed:
            if keep := is_running and len(self._idle) < self._kept:
                self._idle.append(process)
            self._busy -= 1
            self._changed.notify_all()
        if not keep:
            process.close()


# The rest runs in the child.


def _prepare() -> None:
    import pathotyper.slides.incoming  # noqa: F401  # so that no file's time goes on imports

    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):  # what a decoder prints may quote the header
        os.dup2(silence, stream.fileno())


def _attempt(seconds: float, function: Callable[..., _T], *arguments: object) -> _T:
    # The alarm ends the process even within a decoder's loop, and even if the parent has died.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function(*arguments)
    except PathotyperError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            raise StoreUnavailable(
                f"A working file could not be written: {error.strerror}."
            ) from None
        raise SlideRejected(
            f"The file cannot be opened ({type(error).__name__}). Make it again."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
