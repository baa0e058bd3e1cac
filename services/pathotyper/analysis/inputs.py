"""From the files, folders and manifests that a user names to the biopsies to analyse."""

import os
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathotyper.analysis import Biopsy
from pathotyper.analysis.folder_names import folder_names
from pathotyper.analysis.manifest import ManifestRow, read_manifest
from pathotyper.analysis.specimen import check_blocks
from pathotyper.core import tables
from pathotyper.errors import InputRejected
from pathotyper.slides import check_mpp, companion_folder, find_slides, slide_identity


@dataclass(frozen=True)
class SlideRequest:
    path: Path
    mpp: float | None
    roi: Path | None
    split: str | None = None
    """For training. An analysis does not read it."""
    block: str | None = None


@dataclass(frozen=True)
class BiopsyRequest:
    name: str
    """Of its output folder."""
    biopsy: Biopsy
    slides: tuple[SlideRequest, ...]


def collect_biopsies(
    sources: Sequence[Path], *, mpp: float | None, roi: Path | None, exclude: Path | None
) -> list[BiopsyRequest]:
    """List the biopsies in `sources`, in their order. `exclude` is left out of a folder's search.

    A slide that is missing or broken is listed all the same, to fail alone. Any other fault raises
    `InputRejected`, whose message starts with the source at fault: it is for the user's terminal.
    """
    if mpp is not None:
        check_mpp(mpp)
    # A shell's `*` also matches the folders that belong to slides.
    companions = {companion_folder(source) for source in sources}
    distinct: dict[str, Path] = {}
    for source in sources:
        if not (source in companions and source.is_dir()):
            distinct.setdefault(os.path.realpath(source), source)
    wanted = distinct.values()
    found: dict[Path, list[BiopsyRequest]] = {}
    seen: set[Hashable] = set()
    # Manifests go first, so that a slide that is also named on its own keeps its row's details.
    for source in sorted(wanted, key=lambda source: not is_manifest(source)):
        try:
            if is_manifest(source):
                found[source] = _listed(read_manifest(source), seen, mpp, roi)
            else:
                found[source] = [
                    BiopsyRequest(slide_stem(slide), Biopsy(), (SlideRequest(slide, mpp, roi),))
                    for slide in _unseen(_slides(source, exclude), seen)
                ]
        except InputRejected as error:
            raise InputRejected(f"{source}: {error}") from None
    biopsies = [biopsy for source in wanted for biopsy in found[source]]
    names = folder_names([biopsy.name for biopsy in biopsies])
    return [replace(biopsy, name=name) for biopsy, name in zip(biopsies, names, strict=True)]


def is_manifest(source: Path) -> bool:
    return source.suffix.lower() in tables.SUFFIXES and not source.is_dir()


def _slides(source: Path, exclude: Path | None) -> list[Path]:
    try:
        slides = find_slides(source, exclude) if source.is_dir() else [source]
    except OSError as error:
        raise InputRejected(f"Cannot search {error.filename}: {error.strerror}.") from None
    if not slides:
        raise InputRejected("The folder holds no slides.")
    return slides


def _unseen(slides: list[Path], seen: set[Hashable]) -> list[Path]:
    fresh = []
    for slide in slides:
        if (identity := slide_identity(slide)) not in seen:
            seen.add(identity)
            fresh.append(slide)
    return fresh


def slide_stem(slide: Path) -> str:
    if slide.is_dir():
        return re.sub(r"(\.ome)?\.zarr$", "", slide.resolve().name, flags=re.IGNORECASE)
    # A suffix of digits alone is part of a DICOM UID.
    return re.sub(r"(\.ome)?\.[a-z]\w*$", "", slide.name, flags=re.IGNORECASE)


def _listed(
    rows: list[ManifestRow], seen: set[Hashable], mpp: float | None, roi: Path | None
) -> list[BiopsyRequest]:
    lines: dict[Hashable, int] = {}
    groups: dict[str | int, list[ManifestRow]] = {}
    for row in rows:
        identity = slide_identity(row.slide)
        if identity in seen:
            earlier = f"line {lines[identity]}" if identity in lines else "another manifest"
            raise InputRejected(f"Line {row.line} lists the same slide as {earlier}.")
        seen.add(identity)
        lines[identity] = row.line
        groups.setdefault(row.biopsy or row.line, []).append(row)
    return [
        BiopsyRequest(
            group[0].biopsy or slide_stem(group[0].slide),
            _merged(group),
            _slides_of(group, mpp, roi),
        )
        for group in groups.values()
    ]


def _slides_of(
    rows: list[ManifestRow], mpp: float | None, roi: Path | None
) -> tuple[SlideRequest, ...]:
    try:
        check_blocks([row.block for row in rows])
    except InputRejected as error:
        line = next(row.line for row in rows if not row.block)
        raise InputRejected(f"Line {line}: {error}") from None
    return tuple(SlideRequest(r.slide, r.mpp or mpp, r.roi or roi, r.split, r.block) for r in rows)


def _merged(rows: list[ManifestRow]) -> Biopsy:
    """One biopsy's fields. A row may leave out what another gives, but not contradict it."""
    givers: dict[str, ManifestRow] = {}
    for row in rows:
        for field, value in row.fields.items():
            first = givers.setdefault(field, row)
            if first.fields[field] != value:
                raise InputRejected(
                    f"Line {row.line} gives another {field} than line {first.line} for the same "
                    "biopsy. Correct it, or give each biopsy its own name."
                )
    fields = {field: row.fields[field] for field, row in givers.items()}
    return Biopsy(name=rows[0].biopsy, **fields)
