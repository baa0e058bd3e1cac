"""Report versions, which never change, and their signatures."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from pathotyper.analysis.review import Signature
from pathotyper.core.schema import Record
from pathotyper.core.store import Store
from pathotyper.core.tables import Value
from pathotyper.readouts.pathotype.verdict import Pathotype
from pathotyper.server.biopsies.analyses import end_analysis, last_signed
from pathotyper.server.biopsies.deliveries import Event, announce
from pathotyper.server.db.access import SYSTEM, Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, set_biopsy
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import analyses, signatures, versions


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
    """What a `report` task has written."""

    version: int
    supersedes: int | None
    pathotype: str | None
    folder: str
    files: dict[str, int]
    report_sha256: str
    summary: dict[str, Value]
    """Its row of the cohort table."""
    evaluable: bool = True
    plasma_percent: float | None = None
    synovium_confirmed: bool | None = None


_LISTED = ("evaluable", "plasma_percent", "synovium_confirmed")
"""Kept with the biopsy, for its current version only."""


def list_versions(records: Records, caller: Caller, biopsy_id: str) -> list[Version]:
    """The oldest first."""
    with records.database.reading() as connection:
        find_biopsy(connection, caller, biopsy_id)
        return [version for version, _ in _versions(connection, biopsy_id).values()]


def open_version(
    records: Records, caller: Caller, biopsy_id: str, number: int | None = None
) -> tuple[Version, Store]:
    """A version (by default the current one), and a store whose keys are its `files`.

    Raises `Conflict` if the biopsy has no report yet.
    """
    with records.database.reading() as connection:
        biopsy = find_biopsy(connection, caller, biopsy_id)
        version, folder = find_version(connection, biopsy, number)
    return version, records.store.within(f"{biopsy_folder(biopsy_id)}/{folder}")


def add_version(
    transaction: Transaction,
    biopsy: BiopsyState,
    analysis_id: str,
    draft: Draft,
    signature: Signature | None,
) -> None:
    """End the analysis under way with its report."""
    connection = transaction.connection
    reason = connection.scalar(select(analyses.c.reason).where(analyses.c.id == analysis_id))
    row = {"biopsy_id": biopsy.id, "reason": reason} | draft._asdict()
    listed = {name: row.pop(name) for name in _LISTED} | {"signed": signature is not None}
    connection.execute(insert(versions), row)
    end_analysis(transaction, biopsy.id, "succeeded")
    set_biopsy(connection, biopsy.id, latest_version=draft.version, tasks_done=biopsy.tasks_total)
    if signature:
        signer = signature.model_dump(include={"signed_by", "signed_at"})
        connection.execute(
            insert(signatures), {"biopsy_id": biopsy.id, "version": draft.version} | signer
        )
    if current := last_signed(connection, biopsy.id) in (None, draft.version):
        set_biopsy(
            connection, biopsy.id, version=draft.version, pathotype=draft.pathotype, **listed
        )
    facts = {
        "version": draft.version,
        "supersedes": draft.supersedes,
        "current": current,
        "pathotype": draft.pathotype,
        "report_sha256": draft.report_sha256,
    }
    announce(transaction, biopsy, "report.created", **facts)
    if signature:
        announce(transaction, biopsy, signing_event(signature), **facts)
    note(connection, biopsy.study, SYSTEM, "report.created", biopsy.id, **facts)


def signing_event(signature: Signature) -> Event:
    return "report.overruled" if signature.pathotype else "report.signed"


def find_version(
    connection: Connection, biopsy: BiopsyState, number: int | None
) -> tuple[Version, str]:
    if number is None and (number := biopsy.version) is None:
        raise Conflict(f"The biopsy has no report: its status is {biopsy.status}.")
    if (found := _versions(connection, biopsy.id).get(number)) is None:
        raise NotFound("The biopsy has no such version.")
    return found


def _versions(connection: Connection, biopsy_id: str) -> dict[int, tuple[Version, str]]:
    query = (
        select(versions, signatures.c.signed_by, signatures.c.signed_at)
        .select_from(versions.outerjoin(signatures))
        .where(versions.c.biopsy_id == biopsy_id)
        .order_by(versions.c.version)
    )
    return {
        row.version: (Version(**{f: getattr(row, f) for f in Version.model_fields}), row.folder)
        for row in connection.execute(query)
    }
