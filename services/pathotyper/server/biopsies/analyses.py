"""The start and the end of an analysis. The caller holds the biopsy's lock."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from pathotyper.analysis import Analysis, SlideInput, Workspace
from pathotyper.analysis.counts import Count
from pathotyper.analysis.keys import record_keys
from pathotyper.analysis.review import Review
from pathotyper.models.assays import Step
from pathotyper.models.bundles import Models
from pathotyper.server.biopsies.deliveries import announce
from pathotyper.server.db.access import SYSTEM
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, own_panel, set_biopsy, stored_slides
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import analyses, biopsies, counts, signatures, tasks
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import read_study
from pathotyper.server.tasks.queues import Errand, add_chore, add_plan, admit_analyses, fill_window

Outcome = Literal["succeeded", "failed", "cancelled"]


class Basis(NamedTuple):
    """An earlier analysis, for a new one to follow."""

    pin: Pin
    analysis: Analysis

    def reviewed(self, **changes: object) -> Analysis:
        """The analysis with these parts of its review changed. A signature is never inherited."""
        review = self.analysis.review.model_copy(update={"signature": None} | changes)
        return self.analysis.model_copy(update={"review": review})

    def objects(self, records: Records, biopsy_id: str) -> Workspace:
        """For loading what it stored."""
        store = records.store.within(biopsy_folder(biopsy_id))
        return Workspace(self.analysis, Models({}), store, ())


def start_analysis(
    transaction: Transaction,
    biopsy: BiopsyState,
    pin: Pin,
    reason: str | None,
    like: Analysis | None = None,
) -> None:
    """The regions and the review are those of `like`, or else of the latest report.

    A biopsy has one analysis under way at most, so its version's number is known now. Once
    the study has accepted this release, the pin of an earlier one serves to decide again from
    cells that are stored.
    """
    connection, analysis_id = transaction.connection, uuid.uuid4().hex
    if older_steps := pin.changed_steps:
        read_study(connection, biopsy.study).pins[biopsy.assay].require_same_steps()
        pin = pin.with_present_report()
    if like is None and biopsy.latest_version:
        like = last_basis(connection, biopsy.id, "succeeded").reviewed()
    sent = tuple(
        SlideInput(sha256=slide.sha256, mpp=slide.mpp, region_wkb=slide.region_wkb)
        for slide in stored_slides(connection, biopsy.id)
    )
    slides, review = (like.slides, like.review) if like else (sent, Review())
    supersedes = biopsy.version
    if review.signature is None:
        review = review.model_copy(update={"counts": begun_counts(connection, biopsy.id)})
        signed = last_signed(connection, biopsy.id) == biopsy.latest_version
        supersedes = None if signed else biopsy.latest_version
    analysis = Analysis(
        biopsy=biopsy.fields,
        slides=slides,
        assay=pin.assay,
        bundle_hashes=pin.bundle_hashes,
        settings=pin.with_panel(own_panel(connection, biopsy.id)).settings,
        version=(biopsy.latest_version or 0) + 1,
        supersedes=supersedes,
        review=review,
    )
    analysis, has_cells = _with_keys(connection, biopsy.id, analysis, pin)
    if pin.changed_steps and not has_cells:
        raise Conflict(
            "That needs new cells, but the biopsy was analysed with other versions of these "
            f"steps: {', '.join(older_steps)}. Re-analyse it first."
        )
    created_at = _after_the_last(connection, biopsy.id)
    row = {"id": analysis_id, "biopsy_id": biopsy.id, "reason": reason, "created_at": created_at}
    texts = {"pin": pin.model_dump_json(), "frozen": analysis.model_dump_json()}
    connection.execute(insert(analyses), row | texts)
    set_biopsy(connection, biopsy.id, status="queued", error=None, tasks_done=0, tasks_total=0)
    if has_cells:  # a reviewer is probably waiting
        add_plan(transaction, biopsy.id, analysis_id, "waiting")
        fill_window(transaction, analysis_id)
    else:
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


def require_idle(biopsy: BiopsyState) -> None:
    if biopsy.under_way:
        raise Conflict("An analysis is under way. Wait for it, or cancel it.")


def last_basis(connection: Connection, biopsy_id: str, outcome: Outcome | None = None) -> Basis:
    """The biopsy's latest analysis, or its latest with this outcome."""
    query = select(analyses).where(analyses.c.biopsy_id == biopsy_id)
    if outcome is not None:
        query = query.where(analyses.c.outcome == outcome)
    return _basis(connection.execute(query.order_by(analyses.c.created_at.desc()).limit(1)).one())


def latest_successes(connection: Connection, *which: ColumnElement[bool]) -> Sequence[Row[Any]]:
    """For each of these biopsies that has a report, its latest analysis that gave one."""
    newest_first = analyses.c.created_at.desc()
    age = (
        func.row_number()
        .over(partition_by=analyses.c.biopsy_id, order_by=newest_first)
        .label("age")
    )
    fields = (biopsies.c[name] for name in ("subject", "visit", "site", "assay", "status"))
    query = select(analyses, *fields, age).join_from(analyses, biopsies)
    each = query.where(analyses.c.outcome == "succeeded", *which).subquery()
    latest = select(each).where(each.c.age == 1).order_by(each.c.biopsy_id)
    return connection.execute(latest).all()


def version_basis(connection: Connection, biopsy_id: str, version: int) -> Basis:
    return version_bases(connection, biopsy_id)[version - 1]


def version_bases(connection: Connection, biopsy_id: str) -> list[Basis]:
    """The analysis that gave each version: each success gives the next."""
    query = select(analyses).filter_by(biopsy_id=biopsy_id, outcome="succeeded")
    return list(map(_basis, connection.execute(query.order_by(analyses.c.created_at))))


def last_signed(connection: Connection, biopsy_id: str) -> int | None:
    query = select(signatures.c.version).where(signatures.c.biopsy_id == biopsy_id)
    return max(connection.scalars(query), default=None)


def begun_counts(connection: Connection, biopsy_id: str) -> tuple[Count, ...]:
    """Every count that has an answer, the oldest first."""
    names = Count.model_fields.keys() - {"answered"}
    query = select(counts.c.answers, *(counts.c[name] for name in names))
    rows = connection.execute(query.filter_by(biopsy_id=biopsy_id).order_by(counts.c.number))
    return tuple(
        Count(answered=len(row.answers), **{name: getattr(row, name) for name in names})
        for row in rows
        if row.answers
    )


def _with_keys(
    connection: Connection, biopsy_id: str, analysis: Analysis, pin: Pin
) -> tuple[Analysis, bool]:
    """Return the analysis with its keys, and whether all that its report reads is stored."""
    query = select(analyses.c.frozen, analyses.c.outcome).filter_by(biopsy_id=biopsy_id)
    rows = connection.execute(query.order_by(analyses.c.created_at.desc())).all()
    earlier = [Analysis.model_validate_json(row.frozen) for row in rows]
    analysis = record_keys(analysis, pin.step_versions, earlier)
    steps = [step for step in analysis.assay.steps if step is not Step.REPORT]

    def inputs(each: Analysis) -> list[str | None]:
        return [keys.get(step) for keys in each.keys for step in steps]

    reported = (old for old, row in zip(earlier, rows, strict=True) if row.outcome == "succeeded")
    return analysis, inputs(analysis) in map(inputs, reported)


def _after_the_last(connection: Connection, biopsy_id: str) -> datetime:
    """The time says which analysis gave which version, and another machine's clock may be ahead."""
    last = connection.scalar(select(func.max(analyses.c.created_at)).filter_by(biopsy_id=biopsy_id))
    return now() if last is None else max(now(), last + timedelta.resolution)


def _basis(row: Row[Any]) -> Basis:
    return Basis(Pin.model_validate_json(row.pin), Analysis.model_validate_json(row.frozen))
