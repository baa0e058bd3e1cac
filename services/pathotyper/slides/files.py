"""Which files make up a slide, and which slides a folder holds."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from pathotyper.errors import SlideRejected
from pathotyper.slides.formats import SUFFIXES, ZARR_HEADERS, identify, unreadable

_COMPANIONS = {
    ".mrxs": ("{}", re.compile(r"slidedat\.ini|.+\.dat", re.IGNORECASE)),
    ".vsi": ("_{}_", re.compile(r".+\.ets", re.IGNORECASE)),
}
"""The name of the folder that holds a slide's pixels, and of the files there that count."""


def companion_folder(file: Path) -> Path | None:
    """Return where a slide of this name keeps its pixels, if its format keeps them apart."""
    companion = _COMPANIONS.get(file.suffix.lower())
    return file.with_name(companion[0].format(file.stem)) if companion else None


def main_file(path: Path) -> Path:
    """Return the file to open: `path` itself, or that of the one slide in a folder."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            return path
        if not stat.S_ISDIR(mode):
            raise SlideRejected("The slide is not a regular file.")
        slides = [slide for slide, _ in _walk(path, set())]
    except OSError as error:
        raise unreadable(error) from None
    if len(slides) != 1:
        raise SlideRejected(f"The folder holds {len(slides)} slides, where one is expected.")
    return slides[0]


def slide_files(path: Path) -> list[Path]:
    """Return every file that a slide's pixels and metadata come from."""
    file = main_file(path)
    if file.name in ZARR_HEADERS:
        parts = (p for p in file.parent.rglob("*") if not p.match(".[!z]*") and p.is_file())
        return [file, *sorted(set(parts) - {file})]
    if folder := companion_folder(file):
        counts = _COMPANIONS[file.suffix.lower()][1].fullmatch
        return [file, *sorted(p for p in folder.rglob("[!.]*") if counts(p.name) and p.is_file())]
    if _is_dicom(file):
        series = _dicom_series([p for p in _entries(file.parent) if _is_dicom(p)])
        return next((files for files in series if file in files), [file])
    return [file]


def slide_identity(path: Path) -> tuple[Path, str | None]:
    """Return a value that is equal for any two paths to one slide, even an unreadable one."""
    with contextlib.suppress(SlideRejected):
        path = main_file(path)
    if _is_dicom(path):
        from pathotyper.slides.dicom_series import series_uid

        if uid := series_uid(path):
            return path.parent.resolve(), uid
    return Path(os.path.realpath(path)), None


def slide_sha256(path: Path | str) -> str:
    """Return a file's SHA-256 or, for a slide of several files, that of their sorted digests."""
    digests = []
    try:
        for file in slide_files(Path(path)):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError as error:
        raise unreadable(error) from None
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


def find_slides(folder: Path, exclude: Path | None = None) -> list[Path]:
    """List the slides under a folder, in order of name, leaving out its subfolder `exclude`.

    A DICOM series of several files is listed as its folder if it has one to itself, and otherwise
    as its first file.
    """
    skipped = {exclude.resolve()} - {folder.resolve()} if exclude else set()
    return [entry for _, entry in _walk(folder, skipped)]


def _walk(folder: Path, visited: set[Path]) -> Iterator[tuple[Path, Path]]:
    """Each slide's main file, and the path to list it under."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    if header := next((folder / n for n in ZARR_HEADERS if (folder / n).is_file()), None):
        yield header, folder
        return
    entries = _entries(folder)
    folders = [path for path in entries if path.is_dir()]
    files = [path for path in entries if not path.is_dir()]
    # DICOM exports often name files by their UID, or with no suffix at all.
    dicom = [p for p in files if re.fullmatch(r"|\.dcm|\.\d+", p.suffix.lower()) and _is_dicom(p)]
    series = _dicom_series(dicom)
    named = {path for path in files if path.suffix.lower() in SUFFIXES}.difference(dicom)
    slides = sorted([*named, *(members[0] for members in series)], key=_natural_order)
    companions = {companion_folder(slide) for slide in slides}
    below = [slide for sub in folders if sub not in companions for slide in _walk(sub, visited)]
    if len(slides) == 1 and not below and series and len(series[0]) > 1:
        yield slides[0], folder
    else:
        yield from ((slide, slide) for slide in slides)
        yield from below


def _entries(folder: Path) -> list[Path]:
    with os.scandir(folder) as listing:
        names = [entry.name for entry in listing if not entry.name.startswith(".")]
    return sorted((folder / name for name in names), key=_natural_order)


def _natural_order(path: Path) -> tuple[str, str]:
    """Puts `level 2` before `level 10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name


def _is_dicom(file: Path) -> bool:
    try:
        return file.name.upper() != "DICOMDIR" and file.is_file() and identify(file) == "DICOM"
    except (OSError, SlideRejected):
        return False


def _dicom_series(files: list[Path]) -> list[list[Path]]:
    if len(files) < 2:
        return [files] if files else []
    from pathotyper.slides.dicom_series import group_series

    return group_series(files)
