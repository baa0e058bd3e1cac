"""Making a restored database and a restored store agree. No service may be running.

A backup dumps the database first and copies the objects after. So the store may lack biopsies
that were deleted meanwhile, hold some that were posted meanwhile, and have any part of the work
that was under way.
"""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from sqlalchemy import delete, select

from pathotyper.analysis.codec import checked_content
from pathotyper.core.store import Store
from pathotyper.errors import BundleRejected, ObjectDamaged, ObjectMissing, SlideRejected
from pathotyper.models.bundles import open_bundle
from pathotyper.server.biopsies.analyses import version_bases
from pathotyper.server.biopsies.progress import kept_files
from pathotyper.server.biopsies.slide_copies import copy_slide
from pathotyper.server.db import layout
from pathotyper.server.db.access import OPERATOR
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import StoredSlide, stored_slides
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import analyses, biopsies, tasks, uploads
from pathotyper.server.db.version_files import (
    StoredFile,
    hash_object,
    record_hashes,
)
from pathotyper.server.studies.pins import fetched_bundles
from pathotyper.server.tasks.queues import add_plan
from pathotyper.slides import slide_sha256


class Mismatch(NamedTuple):
    incomplete: list[str]
    """Biopsies that lack a slide or a file of a report."""
    unknown: list[str]
    """Biopsies of which the store has objects, and the database nothing."""
    damaged: list[str]
    """The keys of objects that are not as they were written. They are never pruned."""


def find_mismatch(records: Records) -> Mismatch:
    """Read every slide, report file, stored table of cells and model, and compare."""
    with records.database.reading() as connection:
        known = sorted(connection.scalars(select(biopsies.c.id)))
    stored = {key.partition("/")[0] for key in records.store.within(layout.BIOPSIES).keys()}  # noqa: SIM118
    mismatch, bundles = Mismatch([], sorted(stored - {*known}), []), set()
    for biopsy_id in known:
        holdings, folder = _holdings(records, biopsy_id), layout.biopsy_folder(biopsy_id)
        if holdings.store.keys() >= holdings.named_keys:
            mismatch.damaged.extend(f"{folder}/{key}" for key in _damaged(records, holdings))
            bundles |= holdings.bundles
        else:
            mismatch.incomplete.append(biopsy_id)
    damaged = (sha256 for sha256 in sorted(bundles) if not is_bundle_intact(records, sha256))
    mismatch.damaged.extend(map(layout.bundle_folder, damaged))
    return mismatch


def record_missing_hashes(records: Records) -> int:
    """Hash the report files that have no hash yet, as they are now, and count them."""
    with records.database.reading() as connection:
        known = connection.scalars(select(biopsies.c.id)).all()
    count = 0
    for biopsy_id in known:
        store = records.store.within(layout.biopsy_folder(biopsy_id))
        bare = (file for file in kept_files(records, biopsy_id) or () if file.sha256 is None)
        hashed = [hash_object(store, file.key) for file in bare if file.is_intact(store)]
        count += len(hashed)
        with records.database.writing() as connection:
            record_hashes(connection, biopsy_id, hashed)
    return count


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
    holdings = _holdings(records, biopsy_id)
    for key in holdings.store.keys() - holdings.named_keys:
        if dirname(key) not in holdings.step_folders:
            holdings.store.delete(key)


class _Holdings(NamedTuple):
    """What the database says that the store has of one biopsy."""

    store: Store
    slides: tuple[StoredSlide, ...]
    files: set[StoredFile]
    step_folders: set[str]
    """Those of the artefacts that its reports were made from."""
    bundles: set[str]

    @property
    def named_keys(self) -> set[str]:
        return {*map(layout.slide_key, range(len(self.slides))), *(f.key for f in self.files)}


def _holdings(records: Records, biopsy_id: str) -> _Holdings:
    with records.database.reading() as connection:
        slides = stored_slides(connection, biopsy_id)
        reported = [basis.analysis for basis in version_bases(connection, biopsy_id)]
    return _Holdings(
        records.store.within(layout.biopsy_folder(biopsy_id)),
        slides,
        kept_files(records, biopsy_id) or set(),
        {key for analysis in reported for keys in analysis.keys for key in keys.values()},
        {sha256 for analysis in reported for sha256 in analysis.bundle_hashes.values()},
    )


def _damaged(records: Records, holdings: _Holdings) -> Iterator[str]:
    store = holdings.store
    for position, slide in enumerate(holdings.slides):
        if stored_slide_sha256(records, store, slide, position) != slide.sha256:
            yield layout.slide_key(position)
    yield from sorted(file.key for file in holdings.files if not file.is_intact(store))
    for key in sorted(key for key in store.keys() if dirname(key) in holdings.step_folders):  # noqa: SIM118
        try:
            checked_content(store.read(key))
        except ObjectDamaged:
            yield key


def stored_slide_sha256(
    records: Records, store: Store, slide: StoredSlide, position: int
) -> str | None:
    if not slide.zipped:
        return hash_object(store, layout.slide_key(position)).sha256
    room = records.settings.data if records.settings.data.is_dir() else None  # /tmp may be memory
    with tempfile.TemporaryDirectory(dir=room) as folder, contextlib.suppress(SlideRejected):
        return slide_sha256(copy_slide(store, slide, position, Path(folder)))
    return None


def is_bundle_intact(records: Records, sha256: str) -> bool:
    with (
        contextlib.suppress(BundleRejected, ObjectMissing),
        fetched_bundles(records.store, [sha256]) as (folder,),
    ):
        return open_bundle(folder).sha256 == sha256
    return False
