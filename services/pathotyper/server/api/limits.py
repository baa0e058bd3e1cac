"""Limits on how often, and on how many at once."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from werkzeug.exceptions import HTTPException, TooManyRequests


class RateLimit:
    """A token bucket for each key, which holds one minute's requests."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def count(self, key_id: str) -> None:
        per_second = self._per_minute / 60
        with self._lock:
            now = self._clock()
            tokens, then = self._buckets.get(key_id, (self._per_minute, now))
            tokens = min(self._per_minute, tokens + (now - then) * per_second)
            if tokens < 1:
                raise TooManyRequests(
                    f"A key may make {self._per_minute:,} requests a minute.",
                    retry_after=math.ceil((1 - tokens) / per_second),
                )
            self._buckets[key_id] = tokens - 1, now


class ConcurrencyLimit:
    """A limit on how many requests are handled at once.

    It refuses when every slot is taken, since to wait would hold one of the server's threads.
    """

    def __init__(self, count: int, refusal: Callable[[], HTTPException]) -> None:
        self._free, self._refusal = threading.BoundedSemaphore(count), refusal

    @contextmanager
    def slot(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise self._refusal()
        try:
            yield
        finally:
            self._free.release()
