"""The start and the end of an analysis. The caller holds the biopsy's lock."""

import uuid
from typing import Literal

from sqlalchemy import Connection, delete, insert, select, update

from pathotyper.records.access import SYSTEM
from pathotyper.records.audit import note
from pathotyper.records.biopsies import BiopsyState, set_biopsy, stored_slides
from pathotyper.records.context import Transaction
from pathotyper.records.deliveries import announce
from pathotyper.records.pins import Pin
from pathotyper.records.queues import Errand, add_chore, add_plan, admit_analyses
from pathotyper.records.tables import analyses, signatures, tasks
from pathotyper.workspace import Analysis, SlideInput

Outcome = Literal["succeeded", "failed", "cancelled"]


def start_analysis(
    transaction: Transaction, biopsy: BiopsyState, pin: Pin, reason: str | None
) -> None:
    """A biopsy has one analysis under way at most, so its version's number is known now."""
    pin.require_same_steps()
    connection, analysis_id, latest = (
        transaction.connection,
        uuid.uuid4().hex,
        biopsy.latest_version,
    )
    signed = select(signatures.c.version).where(signatures.c.biopsy_id == biopsy.id)
    analysis = Analysis(
        biopsy=biopsy.fields,
        slides=tuple(
            SlideInput(sha256=slide.sha256, mpp=slide.mpp, region_wkb=slide.region_wkb)
            for slide in stored_slides(connection, biopsy.id)
        ),
        assay=pin.assay,
        bundle_hashes=pin.bundle_hashes,
        settings=pin.settings,
        version=(latest or 0) + 1,
        supersedes=None if latest in connection.scalars(signed).all() else latest,
    )
    row = {"id": analysis_id, "biopsy_id": biopsy.id, "reason": reason}
    texts = {"pin": pin.model_dump_json(), "frozen": analysis.model_dump_json()}
    connection.execute(insert(analyses), row | texts)
    set_biopsy(connection, biopsy.id, status="queued", error=None, tasks_done=0, tasks_total=0)
    add_plan(transaction, biopsy.id, analysis_id, "held")
    transaction.afterwards.append(admit_analyses)


def end_analysis(
    transaction: Transaction, biopsy_id: str, outcome: Outcome, error: str | None = None
) -> None:
    """Drop the tasks of the analysis under way, which voids their leases, and clear up after it."""
    connection = transaction.connection
    ending = update(analyses).where(analyses.c.biopsy_id == biopsy_id, analyses.c.outcome.is_(None))
    analysis_id = connection.scalars(ending.values(outcome=outcome).returning(analyses.c.id)).one()
    dropping = delete(tasks).where(tasks.c.analysis_id == analysis_id).returning(tasks.c.state)
    states = set(connection.scalars(dropping))
    set_biopsy(connection, biopsy_id, status=outcome, error=error)
    add_chore(transaction, Errand.TIDY, biopsy_id, analysis_id)
    if "running" in states:  # it may write a little more, and its worker may die before tidying
        add_chore(
            transaction, Errand.TIDY, biopsy_id, analysis_id, transaction.settings.lease_seconds
        )
    transaction.afterwards.append(admit_analyses)


def fail_analysis(transaction: Transaction, biopsy: BiopsyState, error: str) -> None:
    end_analysis(transaction, biopsy.id, "failed", error)
    announce(transaction, biopsy, "biopsy.failed", error=error)
    note(transaction.connection, biopsy.study, SYSTEM, "analysis.failed", biopsy.id, error=error)


def last_pin(connection: Connection, biopsy_id: str, outcome: Outcome | None = None) -> Pin:
    """That of the biopsy's latest analysis, or of its latest with this outcome."""
    query = select(analyses.c.pin).where(analyses.c.biopsy_id == biopsy_id)
    if outcome is not None:
        query = query.where(analyses.c.outcome == outcome)
    newest = query.order_by(analyses.c.created_at.desc()).limit(1)
    return Pin.model_validate_json(connection.scalars(newest).one())
