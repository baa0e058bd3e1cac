"""Local copies of stored things, for readers that need real files."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pathotyper.core.store.folder import reported, sync
from pathotyper.core.store.interface import checked_key


@dataclass(frozen=True)
class DiskCache:
    """Named folders, shared by the threads and processes of one machine.

    After each fill, those longest unused go until the rest fit `max_bytes`. One in use stays.
    Users hold a shared lock on the entry, which the system frees if they are killed.
    """

    folder: Path
    max_bytes: int

    @contextmanager
    def fetch(self, name: str, fill: Callable[[Path], object]) -> Iterator[Path]:
        """Yield the folder of that name. If it is not here, `fill` first populates an empty one."""
        entry = self._entry(name)
        with reported("cached"):
            lock = self._hold(entry)
        try:
            with reported("cached"):
                os.utime(entry)
                if _fill_once(entry, fill):
                    self._trim()
            yield entry / "content"
        finally:
            os.close(lock)

    def evict(self, name: str) -> bool:
        """Remove an entry. False if it is in use, and so has stayed."""
        entry = self._entry(name)
        with reported("removed"):
            try:
                lock = _lock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except FileNotFoundError:
                return True
            except BlockingIOError:
                return False
            try:
                # The rename comes first so that a kill cannot leave half an entry looking whole.
                with suppress(FileNotFoundError):
                    (entry / "content").rename(entry / "partial")
                shutil.rmtree(entry)
            finally:
                os.close(lock)
        return True

    def names(self) -> set[str]:
        """Return the name of every entry, whole or not."""
        with reported("listed"):
            return {entry.name for entry in self.folder.glob("*")}

    def _entry(self, name: str) -> Path:
        if "/" in name:
            raise ValueError("A cache entry's name has no slash.")
        return self.folder / checked_key(name)

    def _hold(self, entry: Path) -> int:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        while True:
            with suppress(FileExistsError):
                entry.mkdir()
            with suppress(FileNotFoundError):
                return _lock(entry, fcntl.LOCK_SH)

    def _trim(self) -> None:
        entries = []
        for name in self.names():
            with suppress(FileNotFoundError):
                entry = self.folder / name
                size = sum(path.stat().st_size for path in entry.rglob("*") if path.is_file())
                entries.append((entry.stat().st_mtime_ns, name, size))
        total = sum(size for *_, size in entries)
        for _, name, size in sorted(entries):
            if total > self.max_bytes and self.evict(name):
                total -= size


def _lock(entry: Path, operation: int) -> int:
    """A locked descriptor. Raises `FileNotFoundError` if the entry went during the wait."""
    descriptor = os.open(entry, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        if not os.path.samestat(os.fstat(descriptor), entry.stat()):
            raise FileNotFoundError
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _fill_once(entry: Path, fill: Callable[[Path], object]) -> bool:
    content, partial = entry / "content", entry / "partial"
    with (entry / "filling").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if content.exists():
            return False
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            fill(partial)
            for path in (*partial.rglob("*"), partial):  # or a power cut could leave them empty
                sync(path)
            partial.rename(content)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return True
