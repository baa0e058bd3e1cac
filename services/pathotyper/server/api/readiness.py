"""Asking a dependency whether it works, without hanging when it does."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Generic, TypeVar

from pathotyper.errors import PathotyperError

PATIENCE_SECONDS = 2

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class Probe(Generic[_T]):
    """A check of one dependency.

    It runs once at a time, so a dependency that hangs holds one thread, however often it is asked.
    """

    def __init__(self, check: Callable[[], _T]) -> None:
        self._check, self._lock = check, threading.Lock()
        self._running: Future[_T] | None = None

    def start(self) -> Future[_T]:
        with self._lock:
            if self._running is None or self._running.done():
                self._running = Future()
                threading.Thread(target=self._run, args=(self._running,), daemon=True).start()
            return self._running

    def _run(self, outcome: Future[_T]) -> None:
        try:
            outcome.set_result(self._check())
        except Exception as error:
            outcome.set_exception(error)


def run_probes(probes: Mapping[str, Probe[None]]) -> dict[str, bool]:
    """Run the probes together, and return whether each passed in time. Causes go to the log."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    checks, up = {name: probe.start() for name, probe in probes.items()}, {}
    for name, check in checks.items():
        up[name] = False
        try:
            check.result(max(0, deadline - time.monotonic()))
            up[name] = True
        except TimeoutError:
            _log.warning("The %s did not answer in %d s.", name, PATIENCE_SECONDS)
        except PathotyperError as error:
            _log.warning("%s", error)
    return up
