"""Queues between the threads of one process.

kombu's memory transport polls, which trades idle CPU against delay. A blocking queue costs neither.
"""

import queue
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_STOP_POLL_S = 0.25
_queues: dict[tuple[str, str], queue.SimpleQueue[int]] = {}


@dataclass(frozen=True)
class MemoryQueues:
    """Queues in memory, which all instances with the same URL share."""

    url: str

    def publish(self, service: str, task_ids: Iterable[int]) -> None:
        for task_id in task_ids:
            self._queue(service).put(task_id)

    def consume(self, service: str, handle: Callable[[int], None], stop: threading.Event) -> None:
        waiting = self._queue(service)
        while not stop.is_set():
            try:
                task_id = waiting.get(timeout=_STOP_POLL_S)
            except queue.Empty:
                continue
            if stop.is_set():
                waiting.put(task_id)
            else:
                handle(task_id)

    def check(self) -> None:
        """Do nothing, since memory is always there."""

    def close(self) -> None:
        """Do nothing, since no connection is held."""

    def _queue(self, service: str) -> queue.SimpleQueue[int]:
        return _queues.setdefault((self.url, service), queue.SimpleQueue())
