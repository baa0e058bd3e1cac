"""An object store in a local folder."""

import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, BinaryIO

from pathotyper.core.store.interface import checked_key
from pathotyper.core.store.streams import limited_stream
from pathotyper.errors import ObjectMissing, StoreUnavailable

_PARTIAL = ".partial"


@dataclass(frozen=True)
class FolderStore:
    """Each object is a file below `root`, written aside and renamed into place."""

    root: Path
    durable: bool = False
    """Whether an object outlasts a power cut once its writer has closed."""

    def within(self, prefix: str) -> "FolderStore":
        return replace(self, root=self._path(prefix))

    def read(self, key: str) -> bytes:
        with _reading():
            return self._path(key).read_bytes()

    @contextmanager
    def reader(self, key: str, start: int = 0, length: int | None = None) -> Iterator[BinaryIO]:
        with _reading():
            file = self._path(key).open("rb")
        with file:
            file.seek(start)
            yield limited_stream(file.read, length, _reading)

    def size(self, key: str) -> int:
        with _reading(), self._path(key).open("rb") as file:
            return file.seek(0, os.SEEK_END)

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        target = self._path(key)
        partial = target.with_name(uuid.uuid4().hex + _PARTIAL)
        with reported("written"):
            self._make_folder(target.parent)
            file = _ReportingFile(partial, "wb")
        try:
            with io.BufferedWriter(file) as stream:
                yield stream
            with reported("written"):
                self._sync(partial)
                partial.replace(target)
                self._sync(target.parent)
        finally:
            partial.unlink(missing_ok=True)

    def put(self, key: str, file: IO[bytes]) -> None:
        file.seek(0)
        with self.writer(key) as stream:
            shutil.copyfileobj(file, stream, 2**20)

    def link(self, key: str, file: Path) -> bool:
        """Give an object a second name, which takes no time or room. False if that cannot be."""
        with suppress(OSError):
            file.hardlink_to(self._path(key))
            return True
        return False

    def keys(self) -> set[str]:
        with reported("listed"):
            files = (path for path in self.root.rglob("*") if path.is_file())
            return {f.relative_to(self.root).as_posix() for f in files if f.suffix != _PARTIAL}

    def delete(self, key: str) -> None:
        with reported("removed"):
            self._path(key).unlink(missing_ok=True)

    def delete_all(self) -> None:
        with reported("removed"):
            while self.root.exists():
                # Another process may be removing the same files.
                with suppress(FileNotFoundError):
                    shutil.rmtree(self.root)

    def check(self) -> None:
        with reported("written"):
            self._make_folder(self.root)
        if not os.access(self.root, os.R_OK | os.W_OK | os.X_OK):
            raise StoreUnavailable("The store's folder is not open to this user for writing.")

    def _path(self, key: str) -> Path:
        return self.root / checked_key(key)

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            self._sync(folder.parent)

    def _sync(self, path: Path) -> None:
        if self.durable:
            sync(path)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class _ReportingFile(io.FileIO):
    def write(self, data: Any, /) -> int:
        with reported("written"):
            return super().write(data)


@contextmanager
def reported(verb: str) -> Iterator[None]:
    """Turn a disk's failure into `StoreUnavailable`, without the file's name."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise StoreUnavailable(f"A working file could not be {verb}: {cause}.") from error


@contextmanager
def _reading() -> Iterator[None]:
    with reported("read"):
        try:
            yield
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise ObjectMissing from None
