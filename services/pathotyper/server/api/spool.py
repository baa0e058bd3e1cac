"""Local folders for what a request sends, until it is stored or refused."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pathotyper.core.store.folder import reported
from pathotyper.server.settings import ServiceSettings


@contextlib.contextmanager
def spool_folder(settings: ServiceSettings) -> Iterator[Path]:
    """Yield an empty folder, removed afterwards. A disk's failure within is `StoreUnavailable`."""
    with reported("written"):
        _root(settings).mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_root(settings)) as folder, _locked(Path(folder)):
            yield Path(folder)


def clear_spool(settings: ServiceSettings) -> None:
    """Remove the pixels that a killed server left. A living one holds its folders' locks."""
    for folder in _root(settings).glob("*"):
        with contextlib.suppress(OSError), _locked(folder):
            shutil.rmtree(folder)


def _root(settings: ServiceSettings) -> Path:
    return settings.data.absolute() / "incoming"


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
