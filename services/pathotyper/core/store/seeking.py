"""A stored object as a file that can seek, for readers that need only parts of it."""

import io
import os
from typing import Any

from pathotyper.core.store.interface import Store


class SeekingReader(io.RawIOBase):
    """A seekable file over a stored object. Each read is one request to the store."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._size, self._position = store.size(key), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._position)
        if length <= 0:
            return 0
        with self._store.reader(self._key, self._position, length) as stream:
            buffer[:length] = stream.read()
        self._position += length
        return length
