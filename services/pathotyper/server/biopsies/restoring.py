"""Making a restored database and a restored store agree. No service may be running.

A backup dumps the database first and copies the objects after. So the store may lack biopsies
that were deleted meanwhile, hold some that were posted meanwhile, and have any part of the work
that was under way.
"""

import hashlib
from posixpath import dirname
from typing import NamedTuple

from sqlalchemy import delete, select

from pathotyper.local.results import REPORT_FILE
from pathotyper.server.biopsies.analyses import version_bases
from pathotyper.server.db import layout
from pathotyper.server.db.access import OPERATOR
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import stored_slides
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import analyses, biopsies, tasks, uploads, versions
from pathotyper.server.tasks.queues import add_plan


class Mismatch(NamedTuple):
    incomplete: list[str]
    """Biopsies that lack a slide or a file of a report, or have it altered."""
    unknown: list[str]
    """Biopsies of which the store has objects, and the database nothing."""


def find_mismatch(records: Records) -> Mismatch:
    with records.database.reading() as connection:
        known = set(connection.scalars(select(biopsies.c.id)))
    stored = {key.partition("/")[0] for key in records.store.within(layout.BIOPSIES).keys()}  # noqa: SIM118
    return Mismatch(sorted(i for i in known if not _is_whole(records, i)), sorted(stored - known))


def prune(records: Records, mismatch: Mismatch) -> None:
    """Remove all that is left of these biopsies."""
    with records.database.writing() as connection:
        for biopsy_id in mismatch.incomplete:
            gone = delete(biopsies).where(biopsies.c.id == biopsy_id).returning(biopsies.c.study)
            study, reason = connection.scalars(gone).one(), "Incomplete in the backup"
            note(connection, study, OPERATOR, "biopsy.deleted", biopsy_id, reason=reason)
    for biopsy_id in (*mismatch.incomplete, *mismatch.unknown):
        records.store.within(layout.biopsy_folder(biopsy_id)).delete_all()


def restart_work(records: Records) -> int:
    """Start each unfinished analysis again, and count them. Uploads end."""
    unfinished = select(analyses.c.id, analyses.c.biopsy_id).where(analyses.c.outcome.is_(None))
    with records.database.reading() as connection:
        known = connection.scalars(select(biopsies.c.id)).all()
        rows = connection.execute(unfinished).all()
    for biopsy_id in known:
        _drop_later_work(records, biopsy_id)
    for analysis_id, biopsy_id in rows:
        with records.writing() as transaction:
            transaction.connection.execute(delete(tasks).where(tasks.c.analysis_id == analysis_id))
            add_plan(transaction, biopsy_id, analysis_id, "held")
    with records.database.writing() as connection:
        connection.execute(delete(uploads))
    return len(rows)


def _drop_later_work(records: Records, biopsy_id: str) -> None:
    """Only what the dump's reports were made from is sure to have been copied whole.

    Of other work, a step's output may be here without its input, and would pass for finished.
    """
    with records.database.reading() as connection:
        reported = [basis.analysis for basis in version_bases(connection, biopsy_id)]
    whole = {key for analysis in reported for keys in analysis.keys for key in keys.values()}
    store = records.store.within(layout.biopsy_folder(biopsy_id))
    for key in store.keys() - _lasting(records, biopsy_id)[0].keys():
        if dirname(key) not in whole:
            store.delete(key)


def _is_whole(records: Records, biopsy_id: str) -> bool:
    store = records.store.within(layout.biopsy_folder(biopsy_id))
    sizes, hashes = _lasting(records, biopsy_id)
    return (
        store.keys() >= sizes.keys()
        and all(store.size(key) == size for key, size in sizes.items())
        and all(hashlib.sha256(store.read(key)).hexdigest() == h for key, h in hashes.items())
    )


def _lasting(records: Records, biopsy_id: str) -> tuple[dict[str, int], dict[str, str]]:
    """By key, the size of each slide and report file, and the hash of each `report.json`."""
    with records.database.reading() as connection:
        slides = stored_slides(connection, biopsy_id)
        reports = connection.execute(select(versions).filter_by(biopsy_id=biopsy_id)).all()
    sizes = {layout.slide_key(position): slide.size_bytes for position, slide in enumerate(slides)}
    sizes |= {f"{r.folder}/{name}": size for r in reports for name, size in r.files.items()}
    return sizes, {f"{r.folder}/{REPORT_FILE}": r.report_sha256 for r in reports}
