"""What the pipeline and the services ask of an object store."""

from contextlib import AbstractContextManager
from typing import IO, BinaryIO, Protocol


class Store(Protocol):
    """Objects under slash-separated keys. Every method may raise `StoreUnavailable`.

    `read`, `reader` and `size` raise `ObjectMissing` for a key that holds nothing.
    """

    def within(self, prefix: str) -> "Store":
        """Return the objects below `prefix/`, as a store of their own."""

    def read(self, key: str) -> bytes: ...

    def reader(
        self, key: str, start: int = 0, length: int | None = None
    ) -> AbstractContextManager[BinaryIO]:
        """Open a stream of at most `length` bytes from `start`. It cannot seek."""

    def size(self, key: str) -> int: ...

    def writer(self, key: str) -> AbstractContextManager[BinaryIO]:
        """Open a stream whose content appears whole under `key`, if it closes without an error."""

    def put(self, key: str, file: IO[bytes]) -> None:
        """Store the whole of a file that can seek."""

    def keys(self) -> set[str]: ...

    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    def delete_all(self) -> None:
        """Remove every object, and what writers that were killed have left."""

    def check(self) -> None:
        """Raise unless the store answers. A full one passes: it can still serve and delete."""


def checked_key(key: str) -> str:
    """Return the key, or raise `ValueError` if it could name something beyond its store."""
    if {"", ".", ".."} & set(key.split("/")):
        raise ValueError("A key is made of plain names joined by slashes.")
    return key
