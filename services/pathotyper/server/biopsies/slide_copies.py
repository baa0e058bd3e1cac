"""Stored slides as local files, which their readers need."""

import shutil
from pathlib import Path

from pathotyper.core.store import FolderStore, Store
from pathotyper.core.store.cache import DiskCache
from pathotyper.server.db import layout
from pathotyper.server.db.biopsies import StoredSlide
from pathotyper.server.settings import ServiceSettings
from pathotyper.slides import unpack_slide

SLIDE = "slide"
"""The name of the copy within its folder."""


def disk_cache(settings: ServiceSettings) -> DiskCache:
    """Return the disk cache that all of a machine's processes share."""
    return DiskCache(settings.data.absolute() / "cache", int(settings.cache_gib * 2**30))


def copy_slide(store: Store, slide: StoredSlide, position: int, folder: Path) -> Path:
    """Copy a slide from a biopsy's store into an empty folder, and return the path to open."""
    key, target = layout.slide_key(position), folder / SLIDE
    copy = folder / "packed" if slide.zipped else target
    if not (isinstance(store, FolderStore) and store.link(key, copy)):
        with store.reader(key) as source, copy.open("wb") as file:
            shutil.copyfileobj(source, file, 2**20)
    if slide.zipped:
        target.mkdir()
        unpack_slide(copy, target)
        copy.unlink()
    return target
