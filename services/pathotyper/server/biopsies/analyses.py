"""A biopsy's analyses, and the end of one. Whoever changes them holds the biopsy's lock."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, update

from pathotyper.analysis import Analysis, Workspace
from pathotyper.analysis.counts import Count
from pathotyper.analysis.review import Review
from pathotyper.models.bundles import Models
from pathotyper.server.biopsies.deliveries import announce
from pathotyper.server.db.access import SYSTEM
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, set_biopsy
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import analyses, biopsies, counts, signatures, tasks
from pathotyper.server.studies.pins import Pin
from pathotyper.server.tasks.queues import TaskKind, add_chore, start_held_analyses

Outcome = Literal["succeeded", "failed", "cancelled"]


class Basis(NamedTuple):
    """An earlier analysis, for a new one to follow."""

    pin: Pin
    analysis: Analysis

    def objects(self, records: Records, biopsy_id: str) -> Workspace:
        """Return a workspace for loading what the analysis stored."""
        store = records.store.within(biopsy_folder(biopsy_id))
        return Workspace(self.analysis, Models({}), store, ())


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
    add_chore(transaction, TaskKind.TIDY, biopsy_id, analysis_id)
    if "running" in states:  # it may write a little more, and its worker may die before tidying
        add_chore(
            transaction, TaskKind.TIDY, biopsy_id, analysis_id, transaction.settings.lease_seconds
        )
    transaction.afterwards.append(start_held_analyses)


def fail_analysis(transaction: Transaction, biopsy: BiopsyState, error: str) -> None:
    end_analysis(transaction, biopsy.id, "failed", error)
    announce(transaction, biopsy, "biopsy.failed", error=error)
    note(transaction.connection, biopsy.study, SYSTEM, "analysis.failed", biopsy.id, error=error)


def require_idle(biopsy: BiopsyState) -> None:
    if biopsy.under_way:
        raise Conflict("An analysis is under way. Wait for it, or cancel it.")


def require_latest(biopsy: BiopsyState, seen: int | None) -> None:
    """Refuse an act whose author has not seen the latest version, if it says which it saw."""
    if seen not in (None, biopsy.latest_version):
        raise Conflict(
            f"The latest version is {biopsy.latest_version}, not {seen}. Read it first, and then "
            "act on it or name it in latest_version."
        )


def last_decided(connection: Connection, biopsy_id: str) -> Basis:
    """Return the last version without a signature, on which every further act builds.

    A signature only chooses a version, so signing an earlier one undoes no decision or count.
    """
    query = select(analyses).filter_by(biopsy_id=biopsy_id, outcome="succeeded")
    newest_first = connection.execute(query.order_by(analyses.c.created_at.desc())).all()
    return next(each for each in map(_basis, newest_first) if not each.analysis.review.signature)


def last_basis(connection: Connection, biopsy_id: str, outcome: Outcome | None = None) -> Basis:
    """Return the biopsy's latest analysis, or its latest with this outcome."""
    query = select(analyses).where(analyses.c.biopsy_id == biopsy_id)
    if outcome is not None:
        query = query.where(analyses.c.outcome == outcome)
    return _basis(connection.execute(query.order_by(analyses.c.created_at.desc()).limit(1)).one())


def latest_successes(connection: Connection, *which: ColumnElement[bool]) -> Sequence[Row[Any]]:
    """Return the latest analysis that gave a report, for each matching biopsy that has one."""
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
    """Return the analysis that gave each report version, oldest first."""
    query = select(analyses).filter_by(biopsy_id=biopsy_id, outcome="succeeded")
    return list(map(_basis, connection.execute(query.order_by(analyses.c.created_at))))


def last_signed(connection: Connection, biopsy_id: str) -> int | None:
    query = select(signatures.c.version).where(signatures.c.biopsy_id == biopsy_id)
    return max(connection.scalars(query), default=None)


def begun_counts(connection: Connection, biopsy_id: str, review: Review) -> tuple[Count, ...]:
    """Return every count that has an answer, oldest first, with the result that `review` gives it.

    A result is kept only in analyses, so a finish that is cancelled leaves none behind.
    """
    finished = {count.number: count for count in review.counts}
    names = ("number", "cells_sha256", "reason", "counted_by")
    query = select(counts.c.answers, *(counts.c[name] for name in names))
    rows = connection.execute(query.filter_by(biopsy_id=biopsy_id).order_by(counts.c.number))
    return tuple(
        Count(
            **{name: getattr(row, name) for name in names},
            answered=len(row.answers),
            result=finished[row.number].result if row.number in finished else None,
            finished_at=finished[row.number].finished_at if row.number in finished else None,
        )
        for row in rows
        if row.answers
    )


def _basis(row: Row[Any]) -> Basis:
    return Basis(Pin.model_validate_json(row.pin), Analysis.model_validate_json(row.frozen))
