"""Pairing each slide with its annotation file."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathotyper import annotations
from pathotyper.analysis.inputs import SlideRequest, collect_biopsies, is_manifest
from pathotyper.analysis.manifest import ManifestRow, read_manifest
from pathotyper.errors import InputRejected
from pathotyper.training.pairing import files_by_name, namesake
from pathotyper.training.subjects import subject_key


@dataclass(frozen=True)
class Entry:
    slide: SlideRequest
    subject: str
    """From `subject_key`."""
    file: Path | None
    scene: int | None
    """From 0: the one that was annotated."""


def list_entries(sources: Sequence[Path], where: Path | None, mpp: float | None) -> list[Entry]:
    """Pair each slide with its annotation file.

    That is the one in its manifest row, else `where` or its namesake in that folder, else its
    namesake beside it.
    """
    biopsies = collect_biopsies(sources, mpp=mpp, roi=None, exclude=None)
    manifests = filter(is_manifest, sources)
    rows = {row.slide: row for source in manifests for row in read_manifest(source)}

    @functools.cache
    def files_in(folder: Path) -> dict[str, list[Path]]:
        return files_by_name(folder, annotations.SUFFIXES, "**/*" if where else "*")

    def find(slide: Path) -> Path | None:
        if where is not None and where.is_file():
            return where
        return namesake(slide, files_in(where or slide.parent))

    entries = []
    for biopsy in biopsies:
        subject = subject_key(biopsy.biopsy.subject, biopsy.name)
        for slide in biopsy.slides:
            row = rows.get(slide.path)
            file = (row and row.annotations) or find(slide.path)
            entries.append(Entry(slide, subject, file, _scene(row)))
    return entries


def _scene(row: ManifestRow | None) -> int | None:
    if row is None or (text := row.cells.get("scene")) is None:
        return None
    if not re.fullmatch(r"0*[1-9][0-9]{0,3}", text):
        raise InputRejected(f"Line {row.line} gives scene as {text[:20]!r}. Count them from 1.")
    return int(text) - 1
