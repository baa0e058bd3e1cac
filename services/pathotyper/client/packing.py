"""A slide as the one file that is sent."""

import hashlib
import json
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from pathotyper.annotations import read_region
from pathotyper.errors import SlideRejected
from pathotyper.slides import companion_folder, slide_files, slide_placement
from pathotyper.slides.formats import ZARR_HEADERS, unreadable


@dataclass(frozen=True)
class Slide:
    path: Path | str
    """A slide, its folder, or a zip of it."""
    mpp: float | None = None
    """Pixel size in µm, which overrides the file's."""
    roi: Path | str | None = None
    """Annotations to analyse inside."""
    block: str | None = None
    """The paraffin block. Slides of one block are levels, and other blocks are other tissue."""


@dataclass(frozen=True)
class PackedSlide:
    file: Path
    size_bytes: int
    description: dict[str, Any]
    """What the biopsy's post says of it."""


def pack(slide: Slide, spare: Path) -> PackedSlide:
    """Return a slide as one file, with its size and what the server is told of it.

    If the slide has several files, they are zipped to the path `spare`.
    """
    region = None
    if slide.roi is not None:
        drawn = read_region(slide.roi, lambda: slide_placement(slide.path))
        region = json.loads(shapely.to_geojson(drawn))
    try:
        file, *others = slide_files(Path(slide.path))
        # Alone, an index file would pass for a picture. In a zip, the server sees what it is.
        if others or companion_folder(file):
            _zip(file, others, spare)
            file = spare
        with file.open("rb") as stream:
            sha256, size_bytes = hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell()
    except OSError as error:
        raise unreadable(error) from None
    if not size_bytes:
        raise SlideRejected("The file is empty. Copy it again.")
    description = {"sha256": sha256, "mpp": slide.mpp, "region": region}
    block = {"block": str(slide.block)} if slide.block else {}
    return PackedSlide(file, size_bytes, description | block)


def _zip(main: Path, others: list[Path], target: Path) -> None:
    """With no dates, so that the same slide gives the same zip, and without the slide's name."""
    renamed = Path(f"slide{main.suffix.lower()}")
    folder, new_folder = companion_folder(main), companion_folder(renamed)
    if folder and new_folder:
        names = {main: renamed} | {f: new_folder / f.relative_to(folder) for f in others}
    elif main.name in ZARR_HEADERS:
        names = {file: "slide.zarr" / file.relative_to(main.parent) for file in [main, *others]}
    else:
        names = {file: Path(f"{n}.dcm") for n, file in enumerate([main, *others])}
    with zipfile.ZipFile(target, "w") as archive:
        for file, name in names.items():
            member = zipfile.ZipInfo(name.as_posix())
            with file.open("rb") as source, archive.open(member, "w", force_zip64=True) as packed:
                shutil.copyfileobj(source, packed, 2**20)
