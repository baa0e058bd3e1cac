"""What the viewer keeps of a biopsy in the machine's disk cache."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathotyper.analysis import Channel
from pathotyper.errors import PathotyperError
from pathotyper.server.biopsies.analyses import version_basis
from pathotyper.server.biopsies.progress import statuses
from pathotyper.server.biopsies.slide_copies import SLIDE, copy_slide, disk_cache
from pathotyper.server.db import Caller, NotFound, Records, layout
from pathotyper.server.db.biopsies import StoredSlide, get_biopsy, stored_slides

_PREFIX = "view-"

_log = logging.getLogger(__name__)


class LocalSlide(NamedTuple):
    file: Path
    mpp: float | None
    """The user's pixel size, which overrides the file's."""
    channels: tuple[Channel, ...]
    """Those of a fluorescence report's composite."""


def cached(
    records: Records, biopsy_id: str, name: str, fill: Callable[[Path], object]
) -> AbstractContextManager[Path]:
    """Open a folder of the disk cache that is removed when its biopsy is deleted."""
    return disk_cache(records.settings).fetch(f"{_PREFIX}{biopsy_id}-{name}", fill)


def mapped(file: Path, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Map a file of bare values into memory.

    An empty file, which cannot be mapped, gives an empty array.
    """
    return np.asarray(np.memmap(file, dtype, "r")) if file.stat().st_size else np.empty(0, dtype)


@contextmanager
def local_slide(
    records: Records, caller: Caller, biopsy_id: str, position: int
) -> Iterator[LocalSlide]:
    version = get_biopsy(records, caller, biopsy_id).latest_version
    slide, channels = _stored(records, biopsy_id, version, position)
    store = records.store.within(layout.biopsy_folder(biopsy_id))
    fill = partial(copy_slide, store, slide, position)
    with cached(records, biopsy_id, f"slide-{position}", fill) as folder:
        yield LocalSlide(folder / SLIDE, slide.mpp, channels)


def start_evicting_deleted(records: Records) -> None:
    """Start a thread that removes deleted biopsies from the viewer's cache.

    Each replica of the API watches for itself, since only one of them hears of a deletion.
    """

    def watch() -> None:
        while True:
            time.sleep(records.settings.sweep_seconds)
            try:
                _forget_deleted(records)
            except PathotyperError as error:
                _log.warning("%s", error)

    threading.Thread(target=watch, daemon=True).start()


@lru_cache(maxsize=256)
def _stored(
    records: Records, biopsy_id: str, version: int | None, position: int
) -> tuple[StoredSlide, tuple[Channel, ...]]:
    with records.database.reading() as connection:
        slides = stored_slides(connection, biopsy_id)
        basis = version_basis(connection, biopsy_id, version) if version else None
    if position >= len(slides):
        raise NotFound("The biopsy has no such slide.")
    if basis is None or not basis.analysis.assay.image_kind.has_markers:
        return slides[position], ()
    return slides[position], basis.objects(records, biopsy_id).survey(position).channels


def _forget_deleted(records: Records) -> None:
    cache = disk_cache(records.settings)
    owners = {name: name.split("-")[1] for name in cache.names() if name.startswith(_PREFIX)}
    remaining = statuses(records, set(owners.values())) if owners else {}
    for name, biopsy_id in owners.items():
        if biopsy_id not in remaining:
            cache.evict(name)
