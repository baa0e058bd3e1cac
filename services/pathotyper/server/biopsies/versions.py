"""Report versions, which never change, and their signatures."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from pathotyper.analysis import Analysis
from pathotyper.analysis.review import Signature
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.local.results import REPORT_FILE
from pathotyper.readouts.pathotype.verdict import Pathotype
from pathotyper.server.biopsies.analyses import end_analysis, last_signed, version_basis
from pathotyper.server.biopsies.deliveries import Event, announce, hides_from_callback
from pathotyper.server.biopsies.slide_changes import record_slides
from pathotyper.server.db.access import SYSTEM, Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, set_biopsy
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import analyses, signatures, versions
from pathotyper.server.db.version_files import (
    Files,
    VersionFiles,
    file_columns,
    files_by_version,
    record_hashes,
)


class Version(Record):
    version: int
    supersedes: int | None
    """The version that it replaces. Only a signed one supersedes a signed one."""
    reason: str | None
    pathotype: Pathotype | None
    """Null if the assay gives none."""
    files: dict[str, int]
    """The size in bytes of each file, by name."""
    report_sha256: str
    """Of `report.json`. The audit trail holds it too."""
    created_at: datetime
    signed_by: str | None
    signed_at: datetime | None


class Draft(NamedTuple):
    """What a `report` task has written for one version."""

    analysis: Analysis
    files: Files
    """Of a copy, only those that are new."""
    summary: dict[str, Value]
    """Its row of the cohort table."""


_LISTED = ("pathotype", "evaluable", "plasma_percent", "synovium_confirmed")
"""The columns of the summary that are kept with the biopsy, for its current version."""


def list_versions(records: Records, caller: Caller, biopsy_id: str) -> list[Version]:
    """Return a biopsy's report versions, oldest first."""
    with records.database.reading() as connection:
        find_biopsy(connection, caller, biopsy_id)
        found = _versions(connection, biopsy_id).values()
    return [version for version in found if version.signed_by or not caller.signed_only]


def open_version(
    records: Records, caller: Caller, biopsy_id: str, number: int | None = None
) -> tuple[Version, VersionFiles]:
    """Return a version (by default the current one) and its files.

    Raises `Conflict` if the biopsy has no report yet, or the caller must wait for its signing.
    """
    with records.database.reading() as connection:
        version = find_version(connection, find_biopsy(connection, caller, biopsy_id), number)
        if caller.signed_only and not version.signed_by:
            raise Conflict("The report is not signed, and this study shows sites only signed ones.")
        files = files_by_version(connection, biopsy_id)[version.version]
    return version, VersionFiles(records.store.within(biopsy_folder(biopsy_id)), files)


def add_versions(
    transaction: Transaction, biopsy: BiopsyState, analysis_id: str, drafts: Sequence[Draft]
) -> None:
    """End the analysis under way with its version, and the signed copy that comes before it."""
    connection, this = transaction.connection, analyses.c.id == analysis_id
    row = connection.execute(select(analyses).where(this)).one()
    end_analysis(transaction, biopsy.id, "succeeded")
    if row.signed_copy:  # Each version has its analysis, and their times give their order.
        assert biopsy.version is not None
        pin = version_basis(connection, biopsy.id, biopsy.version).pin.model_dump_json()
        own = {"id": uuid.uuid4().hex, "pin": pin, "frozen": row.signed_copy, "signed_copy": None}
        connection.execute(insert(analyses), row._asdict() | own | {"outcome": "succeeded"})
        later = row.created_at + timedelta.resolution
        connection.execute(update(analyses).where(this).values(created_at=later, signed_copy=None))
    for draft in drafts:
        _add_version(transaction, biopsy, draft, row.reason)
    set_biopsy(connection, biopsy.id, tasks_done=biopsy.tasks_total)


def _add_version(
    transaction: Transaction, biopsy: BiopsyState, draft: Draft, reason: str | None
) -> None:
    connection, (analysis, files, summary) = transaction.connection, draft
    if analysis.original:
        files = files_by_version(connection, biopsy.id)[analysis.original.version] | files
    facts = {
        "version": analysis.version,
        "supersedes": analysis.supersedes,
        "pathotype": summary.get("pathotype"),
        "report_sha256": files[REPORT_FILE].sha256,
    }
    row = {"biopsy_id": biopsy.id, "reason": reason, "summary": summary}
    connection.execute(insert(versions), row | facts | file_columns(files))
    if not analysis.original:
        record_slides(connection, biopsy.id, analysis)
    record_hashes(connection, biopsy.id, files.values())
    set_biopsy(connection, biopsy.id, latest_version=analysis.version)
    if signature := analysis.review.signature:
        signer = signature.model_dump(include={"signed_by", "signed_at"})
        which = {"biopsy_id": biopsy.id, "version": analysis.version}
        connection.execute(insert(signatures), which | signer)
    if current := last_signed(connection, biopsy.id) in (None, analysis.version):
        listed = {name: summary.get(name) for name in _LISTED}
        set_biopsy(
            connection, biopsy.id, version=analysis.version, signed=bool(signature), **listed
        )
    facts["current"] = current
    if signature or not hides_from_callback(connection, biopsy.id):
        announce(transaction, biopsy, "report.created", **facts)
    if signature:
        announce(transaction, biopsy, signing_event(signature), **facts)
    note(connection, biopsy.study, SYSTEM, "report.created", biopsy.id, **facts)


def signing_event(signature: Signature) -> Event:
    return "report.overruled" if signature.pathotype else "report.signed"


def find_version(connection: Connection, biopsy: BiopsyState, number: int | None) -> Version:
    if number is None and (number := biopsy.version) is None:
        raise Conflict(f"The biopsy has no report: its status is {biopsy.status}.")
    if (found := _versions(connection, biopsy.id).get(number)) is None:
        raise NotFound("The biopsy has no such version.")
    return found


def _versions(connection: Connection, biopsy_id: str) -> dict[int, Version]:
    query = (
        select(versions, signatures.c.signed_by, signatures.c.signed_at)
        .select_from(versions.outerjoin(signatures))
        .where(versions.c.biopsy_id == biopsy_id)
        .order_by(versions.c.version)
    )
    return {
        row.version: Version(**{name: getattr(row, name) for name in Version.model_fields})
        for row in connection.execute(query)
    }
