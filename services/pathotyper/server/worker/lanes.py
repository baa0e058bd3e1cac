"""A queue on the broker, with the threads that consume it."""

import threading
import time
from collections.abc import Callable, Collection
from datetime import datetime

from pathotyper.server.db.columns import now
from pathotyper.server.tasks.leases import Lease


class Lane:
    """A queue and its consumers.

    It knows how far they have got, which tells a lost message from a waiting one.
    """

    def __init__(self, name: str, carries: tuple[str, ...], consumers: int) -> None:
        self.name, self.carries, self.consumers = name, carries, consumers
        self._lock = threading.Lock()
        self._busy = 0
        self._last_active = time.monotonic()
        self._reached: datetime | None = None

    def take(self, handle: Callable[[Collection[str], int], Lease | None], task_id: int) -> None:
        self._count(+1)
        try:
            if lease := handle(self.carries, task_id):
                self._reached = lease.queued_at
        finally:
            self._count(-1)

    def reached(self, quiet_seconds: float) -> datetime | None:
        """Return the moment before which every message has been delivered or is lost."""
        with self._lock:
            quiet = time.monotonic() - self._last_active > quiet_seconds
            return now() if quiet and self._busy < self.consumers else self._reached

    def _count(self, change: int) -> None:
        with self._lock:
            self._busy += change
            self._last_active = time.monotonic()
