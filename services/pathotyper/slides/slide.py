"""Opening a slide: which reader takes it, and what a failure is called."""

import logging
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Literal, Self

from pathotyper.errors import SlideRejected
from pathotyper.slides.files import main_file
from pathotyper.slides.focus import sharpest_planes
from pathotyper.slides.formats import Format, damaged, identify
from pathotyper.slides.pixel_size import decide_pixel_size
from pathotyper.slides.scan import without_associated
from pathotyper.slides.scene import Scene

_READERS: dict[Format, str] = {
    "TIFF": "tiff",
    "PNG": "picture",
    "JPEG": "picture",
    "MRXS": "through_openslide",
    "DICOM": "dicom",
    "OME-Zarr": "ome_zarr",
    "VSI": "through_slideio",
    "CZI": "through_slideio",
}
"""Modules of `readers`, imported on demand since each brings a large library."""

# Their remarks on odd files quote file names and header text, which may identify a patient.
for _library in ("tifffile", "imagecodecs", "pydicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


@dataclass(frozen=True)
class SlideFile:
    """An open slide, for one thread at a time. Use it in a `with` block, or call `close`."""

    format: str
    mpp_source: Literal["file", "user"]
    scenes: tuple[Scene, ...]
    _resources: ExitStack = field(repr=False)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_slide(path: Path | str, mpp: float | None = None) -> SlideFile:
    """Open a slide file, or a folder that holds one slide. `mpp` overrides the file's pixel size.

    Raises `SlideRejected`, whose message holds no file name or header text.
    """
    file = main_file(Path(path))
    kind = identify(file)
    reader = import_module(f"pathotyper.slides.readers.{_READERS[kind]}")
    with ExitStack() as resources:
        try:
            with warnings.catch_warnings(action="ignore"):
                name, scans = reader.read_scans(file, kind, resources)
        except SlideRejected:
            raise
        except Exception:
            # Parsers fail in every way on a damaged header, and their messages may quote it.
            raise damaged(kind) from None
        scenes = tuple(
            Scene(scan, decide_pixel_size(scan.stated_size, mpp))
            for scan in without_associated(scans)
        )
        for scene in scenes:
            resources.callback(scene.release)
        if not scenes:
            raise SlideRejected("The file holds no scan, at most a label or an overview.")
        scenes = tuple(sharpest_planes(scenes))
        return SlideFile(name, "file" if mpp is None else "user", scenes, resources.pop_all())
