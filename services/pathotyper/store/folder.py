"""An object store in a local folder."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pathotyper.errors import StoreUnavailable

_PARTIAL = ".partial"


@dataclass(frozen=True)
class FolderStore:
    """Each object is a file below `root`, written aside and renamed into place."""

    root: Path

    def read(self, key: str) -> bytes:
        with _reported("read"):
            return (self.root / key).read_bytes()

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        target = self.root / key
        partial = target.with_name(uuid.uuid4().hex + _PARTIAL)
        with _reported("written"):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as stream:
                    yield stream
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def keys(self) -> set[str]:
        with _reported("listed"):
            files = (path for path in self.root.rglob("*") if path.is_file())
            return {f.relative_to(self.root).as_posix() for f in files if f.suffix != _PARTIAL}

    def delete(self, key: str) -> None:
        with _reported("removed"):
            (self.root / key).unlink(missing_ok=True)


@contextmanager
def _reported(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise StoreUnavailable(f"A working file could not be {verb}: {cause}.") from error
