"""A store's own failures, kept apart from those of the code that uses its streams."""

import io
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, cast


def limited_stream(
    read: Callable[[int], bytes],
    length: int | None,
    reported: Callable[[], AbstractContextManager[None]],
) -> BinaryIO:
    """Return a stream of the first `length` bytes from `read`, each call made within `reported`."""
    return cast(BinaryIO, _Limited(read, sys.maxsize if length is None else length, reported))


def reporting_stream(
    write: Callable[[Any], int], reported: Callable[[], AbstractContextManager[None]]
) -> BinaryIO:
    """Return a stream into `write`, each call made within `reported`.

    To close it closes nothing else.
    """
    return cast(BinaryIO, _Reporting(write, reported))


class _Reporting(io.BufferedIOBase):
    def __init__(
        self, write: Callable[[Any], int], reported: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._write, self._reported, self._position = write, reported, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any, /) -> int:
        with self._reported():
            written = self._write(data)
        self._position += written
        return written


class _Limited(io.BufferedIOBase):
    _PIECE_BYTES = 2**23

    def __init__(
        self,
        read: Callable[[int], bytes],
        length: int,
        reported: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._read, self._left, self._reported = read, length, reported

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(self._PIECE_BYTES), b""))
        with self._reported():
            data = self._read(min(size, self._left))
        self._left -= len(data)
        return data

    read1 = read
