"""Exporting a study as a folder that can be read without Pathotyper.

The database is read at one moment, and the objects that it names, which never change, are then
copied a piece at a time. Each is checked against its recorded hash, so that the archive's own
checksums never vouch for damage.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from pathotyper.errors import InputRejected, ObjectDamaged, ObjectMissing
from pathotyper.server.archive import contents
from pathotyper.server.archive.biopsy_folders import BiopsyFolder, biopsy_folders
from pathotyper.server.archive.checksums import ArchiveWriter
from pathotyper.server.biopsies.restoring import is_bundle_intact, stored_slide_sha256
from pathotyper.server.db import OPERATOR, Records, layout
from pathotyper.server.db.audit import note, read_trail, verify_trail
from pathotyper.server.db.biopsies import stored_slides
from pathotyper.server.studies.studies import Study, get_study

_README = Path(__file__).with_name("README.txt")


class Export(NamedTuple):
    sha256: str
    """Of the list of checksums."""
    biopsies: int
    locked: bool


def export_study(records: Records, name: str, out: Path, *, with_slides: bool = False) -> Export:
    """Write the study's archive into an empty folder, and enter its hash in the audit trail."""
    get_study(records, name)
    with _filling(out) as archive:
        verify_trail(records)
        with records.database.snapshot() as database:
            still = replace(records, database=database)
            study, folders = get_study(still, name), []
            _add_study(archive, still, study, with_slides)
            for folder in biopsy_folders(still, name, with_slides):
                archive.add(f"{folder.path}/biopsy.json", [folder.record])
                folders.append(folder._replace(record=b""))
        _require_room(out, sum(file.size_bytes for each in folders for file in each.files))
        for folder in tqdm(folders, "Exporting", unit=" biopsies", disable=None):
            _add_biopsy(archive, records, folder, with_slides)
        done = Export(archive.finish(), len(folders), study.lock is not None)
        with records.database.writing() as connection:
            note(connection, name, OPERATOR, "study.exported", **done._asdict(), slides=with_slides)
    return done


@contextmanager
def _filling(out: Path) -> Iterator[ArchiveWriter]:
    """Yield a writer into `out`, which is empty again if the block fails."""
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        if {path.name for path in out.iterdir()} - {"lost+found"}:  # which a new disk has
            raise InputRejected(f"{out} is not empty, and is left as it is. Choose another --out.")
        archive = ArchiveWriter(out)
        try:
            yield archive
        except BaseException:
            archive.discard()
            raise
    except OSError as error:
        raise InputRejected(f"{out} cannot be written: {error.strerror}.") from error


def _require_room(out: Path, size_bytes: int) -> None:
    if size_bytes > (free_bytes := shutil.disk_usage(out).free):
        raise InputRejected(
            f"The archive needs {size_bytes / 1e9:,.2f} GB, and the disk of {out} has "
            f"{free_bytes / 1e9:,.2f} GB free."
        )


def _add_study(archive: ArchiveWriter, records: Records, study: Study, with_slides: bool) -> None:
    archive.add("README.txt", [_README.read_bytes()])
    archive.add("study.json", [contents.study_json(study, with_slides)])
    sha256 = archive.add("summary.csv", [contents.study_table(records, study.name)])
    if study.lock and sha256 != study.lock.summary_sha256:
        raise ObjectDamaged.naming("table of the locked study")
    archive.add("withdrawn.csv", [contents.withdrawn_csv(records, study.name)])
    archive.add("reads.csv", [contents.reads_csv(records, study.name)])
    archive.add("audit.jsonl", (e.json_line().encode() for e in read_trail(records, study.name)))
    for sha256 in contents.bundle_hashes(records, study.name):
        if not is_bundle_intact(records, sha256):
            raise ObjectDamaged.naming(f"model {sha256}")
        bundle = records.store.within(layout.bundle_folder(sha256))
        for key in sorted(bundle.keys()):
            archive.add(f"models/{sha256}/{key}", [bundle.read(key)])


def _add_biopsy(
    archive: ArchiveWriter, records: Records, folder: BiopsyFolder, with_slides: bool
) -> None:
    store = records.store.within(layout.biopsy_folder(folder.biopsy_id))
    for file, name in folder.files.items():
        what = f"{name} of the biopsy {folder.biopsy_id}"
        try:
            archive.add(f"{folder.path}/{name}", file.checked_pieces(store, what))
        except ObjectMissing:
            raise ObjectMissing(
                f"The store has no {what}. If the biopsy was deleted meanwhile, export again. "
                "Otherwise restore it from a backup."
            ) from None
    if with_slides:
        with records.database.reading() as connection:
            slides = stored_slides(connection, folder.biopsy_id)
        for place, slide in enumerate(slides):
            if slide.zipped and stored_slide_sha256(records, store, slide, place) != slide.sha256:
                raise ObjectDamaged.naming(f"slide {place} of the biopsy {folder.biopsy_id}")
