"""What the pipeline asks of an object store."""

from contextlib import AbstractContextManager
from typing import BinaryIO, Protocol


class Store(Protocol):
    """Objects under slash-separated keys. Every method may raise `StoreUnavailable`."""

    def read(self, key: str) -> bytes: ...

    def writer(self, key: str) -> AbstractContextManager[BinaryIO]:
        """A stream whose content appears under `key`, whole, when it closes without an error."""

    def keys(self) -> set[str]: ...

    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""
