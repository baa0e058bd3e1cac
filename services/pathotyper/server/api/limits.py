"""Limits on how often, and on how many at once."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from werkzeug.exceptions import ServiceUnavailable, TooManyRequests

_RETRY_SECONDS = 5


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
    """A limit on how many requests are handled at once, of which nobody can take all.

    A key holds no more slots than it leaves free, so half at most. The keys of a study get a
    second slot only while together they hold under three quarters of what others leave them.
    It refuses at once, since to wait would hold one of the server's threads.
    """

    def __init__(self, count: int, what: str, refusal: type[TooManyRequests | ServiceUnavailable]):
        self._count, self._what, self._refusal = count, what, refusal
        self._held: list[tuple[str | None, str | None]] = []
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, study: str | None = None, key_id: str | None = None) -> Iterator[None]:
        """Hold a slot. One that is taken in nobody's name counts against no share."""
        with self._lock:
            if not (free := self._count - len(self._held)):
                full = f"The server takes {self._count} {self._what} at once."
                raise self._refusal(full, retry_after=_RETRY_SECONDS)
            of_key = self._held.count((study, key_id)) if key_id else 0
            of_study = sum(study == holder for holder, _ in self._held) if study else 0
            if of_key >= free or (of_key and of_study >= 3 * free):
                raise TooManyRequests(
                    f"You have {of_key} {self._what} in progress at once, which is your share now.",
                    retry_after=_RETRY_SECONDS,
                )
            self._held.append((study, key_id))
        try:
            yield
        finally:
            with self._lock:
                self._held.remove((study, key_id))
