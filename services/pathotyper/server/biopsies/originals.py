"""Slides as they were sent, with any label image and header."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection

from pathotyper.core.store import Store
from pathotyper.local.results import REPORT_FILE
from pathotyper.server.db import Caller, NotFound, Records, layout
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import find_biopsy, stored_slides
from pathotyper.server.db.version_files import StoredFile, VersionFiles, files_by_version

_SUFFIXES = {
    **{name: f".{name.lower()}" for name in ("SVS", "NDPI", "SCN", "BIF", "QPTIFF", "CZI", "PNG")},
    "TIFF": ".tif",
    "Philips TIFF": ".tiff",
    "OME-TIFF": ".ome.tif",
    "JPEG": ".jpg",
    "DICOM": ".dcm",
}


class OriginalSlide(NamedTuple):
    name: str
    """The sender's name for it was never kept. Viewers go by the suffix, so it has its format's."""
    file: StoredFile
    """A zip has no hash here, since the one on record is that of the slide inside."""


def original_slides(connection: Connection, store: Store, biopsy_id: str) -> list[OriginalSlide]:
    """Return a biopsy's slides, in order. Its first report, if it has one, gives their formats."""
    formats = {}
    if first := files_by_version(connection, biopsy_id).get(1):
        report = json.loads(VersionFiles(store, first).read(REPORT_FILE))
        formats = {slide["sha256"]: slide["format"] for slide in report["provenance"]["slides"]}
    found = []
    for position, slide in enumerate(stored_slides(connection, biopsy_id)):
        suffix = ".zip" if slide.zipped else _SUFFIXES.get(formats.get(slide.sha256, ""), "")
        sha256 = None if slide.zipped else slide.sha256
        file = StoredFile(layout.slide_key(position), slide.size_bytes, sha256)
        found.append(OriginalSlide(f"slide-{position}{suffix}", file))
    return found


def download_slide(
    records: Records, caller: Caller, biopsy_id: str, position: int
) -> tuple[OriginalSlide, Iterator[bytes]]:
    """Return a slide and its bytes, to an admin. It may identify a patient, so this is audited."""
    caller.require("admin")
    with records.database.reading() as connection:
        store = records.store.within(
            layout.biopsy_folder(find_biopsy(connection, caller, biopsy_id).id)
        )
        slides = original_slides(connection, store, biopsy_id)
    if position >= len(slides):
        raise NotFound("The biopsy has no such slide.")
    pieces = slides[position].file.checked_pieces(store, "slide")
    first = next(pieces)  # so that a store that is down gives an error, and not half an answer
    with records.database.writing() as connection:
        note(connection, caller.study, caller.actor, "slide.downloaded", biopsy_id, slide=position)
    return slides[position], chain([first], pieces)
