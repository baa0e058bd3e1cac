"""Each biopsy's folder in an archive: where it lies, and which stored files go into it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from pathotyper.analysis.folder_names import folder_names
from pathotyper.server.archive.contents import json_file, whole_study
from pathotyper.server.biopsies.originals import original_slides
from pathotyper.server.biopsies.versions import list_versions
from pathotyper.server.db import Records, layout
from pathotyper.server.db.biopsies import get_biopsy, stored_slides
from pathotyper.server.db.tables import biopsies
from pathotyper.server.db.version_files import StoredFile, files_by_version

_LEFT_OUT = {"callback_url", "tasks_done", "tasks_total"}
"""A callback's address may hold a token."""


class BiopsyFolder(NamedTuple):
    biopsy_id: str
    path: str
    record: bytes
    """Its `biopsy.json`."""
    files: dict[StoredFile, str]
    """The path of each within the folder. One that versions share is there once."""


def biopsy_folders(records: Records, study: str, with_slides: bool) -> Iterator[BiopsyFolder]:
    columns = (biopsies.c[name] for name in ("id", "subject", "visit", "withdrawn_at"))
    query = select(*columns).filter_by(study=study)
    with records.database.reading() as connection:
        rows = connection.execute(query.order_by(biopsies.c.created_at, biopsies.c.id)).all()
    subjects = _names([row.subject for row in rows], "no-subject")
    visits = _names([row.visit for row in rows], "no-visit")
    for row in rows:
        own = f"withdrawn-{row.id}" if row.withdrawn_at else row.id
        path = f"subjects/{subjects[row.subject]}/{visits[row.visit]}/{own}"
        yield BiopsyFolder(row.id, path, *_contents(records, study, row.id, with_slides))


def _names(values: Sequence[str | None], blank: str) -> dict[str | None, str]:
    distinct = list(dict.fromkeys(values))
    return dict(zip(distinct, folder_names([value or blank for value in distinct]), strict=True))


def _contents(
    records: Records, study: str, biopsy_id: str, with_slides: bool
) -> tuple[bytes, dict[StoredFile, str]]:
    biopsy = get_biopsy(records, whole_study(study), biopsy_id)
    store = records.store.within(layout.biopsy_folder(biopsy_id))
    with records.database.reading() as connection:
        stored = files_by_version(connection, biopsy_id)
        slides = stored_slides(connection, biopsy_id)
        originals = original_slides(connection, store, biopsy_id) if with_slides else []
    paths = {slide.file: slide.name for slide in originals}
    for number in sorted(stored, key=lambda number: number != biopsy.version):
        for name, file in stored[number].items():
            paths.setdefault(file, name if number == biopsy.version else f"version-{number}/{name}")
    record = biopsy.model_dump(mode="json", exclude=_LEFT_OUT)
    record["slides"] = [
        slide.model_dump(mode="json", exclude={"region_wkb"})
        | {"file": originals[position].name if with_slides else None}
        for position, slide in enumerate(slides)
    ]
    record["versions"] = [
        each.model_dump(mode="json")
        | {"files": {name: paths[file] for name, file in stored[each.version].items()}}
        for each in list_versions(records, whole_study(study), biopsy_id)
    ]
    return json_file(record), paths
