"""Which images have outlines, and where those are: from a folder or a table."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pathotyper.analysis.manifest import ManifestRow, read_manifest
from pathotyper.core.tables import SUFFIXES, is_missing
from pathotyper.errors import InputRejected
from pathotyper.slides import find_slides, slide_sha256
from pathotyper.training.nuclei.outlines.drawings import OUTLINE_SUFFIXES, OutlineFile
from pathotyper.training.pairing import files_by_name, namesake
from pathotyper.training.splits import Split, stated_split
from pathotyper.training.user_slides import naming

_FOLDERS = ("outlines", "annotations", "instances", "labels", "masks")


@dataclass(frozen=True)
class OutlinedImage:
    path: Path
    mpp: float | None
    roi: Path | None
    layers: Mapping[str, tuple[OutlineFile, ...]]
    """Each observer's files. The first observer is the one to learn from and score against."""
    columns: Mapping[str, str]
    """The other cells of its row, by `header_key`."""
    subject: str | None = None
    split: Split | None = None

    @functools.cached_property
    def fingerprint(self) -> str:
        with naming(self.path):
            return slide_sha256(self.path)[:16]

    @property
    def unit(self) -> str:
        """Return what the image shares with those that are not independent of it."""
        return self.subject or self.fingerprint


def list_outlined(source: Path, mpp: float | None = None) -> list[OutlinedImage]:
    """List the images of a folder or a table, each with its outlines.

    `mpp` serves the images for which a table gives none.
    """
    if source.is_dir():
        return _in_folder(source, mpp)
    if source.suffix.lower() not in SUFFIXES:
        raise InputRejected(f"{source} is neither a folder nor a table ({', '.join(SUFFIXES)}).")
    with naming(source):
        return _in_table(read_manifest(source), mpp)


def _in_folder(folder: Path, mpp: float | None) -> list[OutlinedImage]:
    """Outlines are named as their image, and lie beside it or in a folder of their own."""
    below = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    apart = [below[name] for name in _FOLDERS if name in below]
    pictures = below.get("images", folder)
    files_in = functools.cache(lambda place: files_by_name(place, OUTLINE_SUFFIXES, "*"))

    def outlines_of(slide: Path) -> list[Path]:
        places = [slide.parent, *(place / slide.parent.relative_to(pictures) for place in apart)]
        return [file for place in places if (file := namesake(slide, files_in(place)))]

    slides = [path for path in find_slides(pictures) if not any(map(path.is_relative_to, apart))]
    found = {slide: outlines_of(slide) for slide in slides}
    label_images = {f for slide in slides for f in found[slide] if slide not in found.get(f, ())}
    images = []
    for slide in (slide for slide in slides if slide not in label_images):
        if len(files := found[slide]) != 1:
            raise InputRejected(
                f"{slide} has {len(files) or 'no'} files of outlines, and needs one: an annotation "
                "file of the same name beside it, or a label image of that name in labels/."
            )
        images.append(OutlinedImage(slide, mpp, None, {"": (OutlineFile(files[0]),)}, {}))
    if not images:
        raise InputRejected(f"{folder} holds no images.")
    return images


def _in_table(rows: list[ManifestRow], mpp: float | None) -> list[OutlinedImage]:
    """An image has a row for each file of outlines: one for each observer, or for each class."""
    images: dict[Path, OutlinedImage] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        if row.annotations is None:
            raise InputRejected(f"Line {row.line} has no file in a column named outlines.")
        cells = dict(row.cells)
        layer = OutlineFile(row.annotations, cells.pop("class", None))
        observer, split = cells.pop("observer", ""), stated_split(row.split)
        if is_missing(subject := row.fields.get("subject", "")):
            subject = row.biopsy or ""
        subject = spellings.setdefault(subject.casefold(), subject)
        given = OutlinedImage(row.slide, row.mpp or mpp, row.roi, {}, cells, subject or None, split)
        image = images.setdefault(row.slide.resolve(), given)
        if _identity(image) != _identity(given):
            raise InputRejected(
                f"Line {row.line} gives its image another subject, split, mpp or roi than before."
            )
        layers = tuple(dict.fromkeys((*image.layers.get(observer, ()), layer)))
        images[row.slide.resolve()] = replace(image, layers={**image.layers, observer: layers})
    config = list(dict.fromkeys(name for image in images.values() for name in image.layers))
    return [
        replace(image, layers={name: image.layers[name] for name in config if name in image.layers})
        for image in images.values()
    ]


def _identity(image: OutlinedImage) -> tuple[object, ...]:
    return image.subject, image.split, image.mpp, image.roi
