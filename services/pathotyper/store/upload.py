"""A writable stream over a client that wants to read its input."""

import io
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

PART_BYTES = 2**23
"""S3 takes 10,000 parts, so an object may reach 78 GiB."""
_PIECE_BYTES = 2**20
"""Handed to the client at a time, since it keeps a whole part of its own."""

Put = Callable[[BinaryIO, int], None]
"""Stores what it reads from a stream of the given length (-1 if unknown), or raises."""


@contextmanager
def uploading(put: Put) -> Iterator[BinaryIO]:
    """A stream whose content goes to `put`: in one piece if it fits a part, else as it comes."""
    upload = _Upload(put)
    try:
        yield cast(BinaryIO, upload)
    except BaseException:
        upload.abandon()
        raise
    upload.finish()


class _Abandoned(Exception):
    """Raised into `put`, which then aborts its upload."""


class _Upload(io.BufferedIOBase):
    def __init__(self, put: Put) -> None:
        self._put = put
        self._part = io.BytesIO()
        self._position = 0
        self._sender: _Sender | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any, /) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while len(rest) > (
            room := (_PIECE_BYTES if self._sender else PART_BYTES) - self._part.tell()
        ):
            self._part.write(rest[:room])
            self._sender = self._sender or _Sender(self._put)
            self._sender.send(self._part.getvalue())
            self._part, rest = io.BytesIO(), rest[room:]
        self._part.write(rest)
        self._position += size
        return size

    def finish(self) -> None:
        if self._sender is None:
            self._put(io.BytesIO(self._part.getvalue()), self._position)
        else:
            self._sender.end(self._part.getvalue())

    def abandon(self) -> None:
        if self._sender is not None:
            with suppress(Exception):
                self._sender.end(None)


class _Sender:
    """Runs `put` in a thread, and is the stream that it reads."""

    def __init__(self, put: Put) -> None:
        self._parts: queue.Queue[tuple[bytes | None, bool]] = queue.Queue(maxsize=1)
        self._part = io.BytesIO()
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(put,), daemon=True)
        self._thread.start()

    def send(self, part: bytes) -> None:
        if self._error:
            raise self._error
        self._parts.put((part, False))

    def end(self, last_part: bytes | None) -> None:
        """Complete the upload, or abort it if there is no last part."""
        self._parts.put((last_part, True))
        self._thread.join()
        if self._error:
            raise self._error

    def read(self, size: int) -> bytes:
        while not (data := self._part.read(size)) and not self._ended:
            part, self._ended = self._parts.get()
            if part is None:
                raise _Abandoned
            self._part = io.BytesIO(part)
        return data

    def _run(self, put: Put) -> None:
        try:
            put(cast(BinaryIO, self), -1)
        except Exception as error:
            self._error = error
            while not self._ended:  # The writer may be waiting for room in the queue.
                _, self._ended = self._parts.get()
