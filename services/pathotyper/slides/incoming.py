"""A first look at a file that has been sent as a slide."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pathotyper.slides import SlideFile, check_mpp, open_slide, slide_sha256, unpack_slide
from pathotyper.slides.archive import is_zip


@dataclass(frozen=True)
class IncomingSlide:
    path: Path
    """The file as it was sent. It stays the caller's to remove."""
    sha256: str
    """As `analyze` gives it: for a zip, that of the slide inside."""
    zipped: bool
    mpp: float | None
    region_wkb: bytes | None = None
    """The only part to analyse, in slide pixels."""
    block: str | None = None


def examine_slide(
    path: Path, mpp: float | None, opener: Callable[[Path, float | None], SlideFile] = open_slide
) -> IncomingSlide:
    """Hash a slide or a zip of one, and see that it opens. Raises `InputRejected` otherwise.

    A zip is unpacked beside `path` for the while. The index file of an MRXS slide is a plain JPEG,
    so `path` must keep its suffix for such a file to be refused when it comes alone.
    This runs a decoder on the file, which for a PNG or JPEG holds all its pixels in memory.
    """
    if mpp is not None:
        check_mpp(mpp)
    with alone(path) as slide:
        opener(slide, mpp).close()
        return IncomingSlide(path, slide_sha256(slide), is_zip(path), mpp)


@contextmanager
def alone(path: Path) -> Iterator[Path]:
    """Yield the slide, unpacked if it is a zip, in a folder of its own beside `path`.

    A DICOM file would take its neighbours for parts of its series.
    """
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if is_zip(path):
            yield unpack_slide(path, Path(folder))
        else:
            (slide := Path(folder, path.name)).hardlink_to(path)
            yield slide
