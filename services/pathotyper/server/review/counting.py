"""Beginning, answering and finishing a guided count.

A set of cells is drawn from once. A count that is begun again shows the same cells in the same
order, and every count that has an answer is listed in each later report.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import func, insert, select, update

from pathotyper.analysis.codec import encode
from pathotyper.analysis.count_result import Answer
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.analyses import (
    begun_counts,
    last_decided,
    require_idle,
    require_latest,
)
from pathotyper.server.biopsies.starting import start_analysis
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import counts
from pathotyper.server.db.text import MAX_REASON, clean
from pathotyper.server.review.count_sample import Population, find_population
from pathotyper.server.review.count_state import AnswerName, LiveCount, live_count


def begin_count(
    records: Records, caller: Caller, biopsy_id: str, reason: str | None = None
) -> None:
    """Begin a guided count.

    If one is begun already this does nothing, unless a `reason` asks to answer it anew.
    """
    cells = find_population(records, caller, biopsy_id)
    reason, fresh = clean("reason", reason, MAX_REASON), cells.draw()
    with _changing(records, caller, biopsy_id, cells) as (transaction, _, live):
        if live is not None and not (reason and live.answers):
            return
        connection = transaction.connection
        begun = select(func.count()).where(counts.c.biopsy_id == biopsy_id)
        facts = {
            "number": connection.scalars(begun).one() + 1,
            "cells_sha256": cells.sha256,
            "reason": reason,
        }
        sample = encode(fresh if live is None else live.sample)
        row = {"biopsy_id": biopsy_id, "sample": sample, "answers": b"", "counted_by": []}
        connection.execute(insert(counts), row | facts)
        note(connection, caller.study, caller.actor, "count.begun", biopsy_id, **facts)


def answer_screen(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    number: int,
    start: int,
    answers: Sequence[AnswerName],
    revise: bool = False,
) -> None:
    """Answer the next screen or, with `revise`, the last one anew. A repeat is harmless."""
    cells = find_population(records, caller, biopsy_id)
    codes = bytes(Answer[name.upper()] for name in answers)
    with _changing(records, caller, biopsy_id, cells) as (transaction, _, found):
        live, connection = _numbered(found, number), transaction.connection
        screen = live.screen(start)
        if screen and start == live.last_start and screen.answers == tuple(answers):
            return
        if screen is None or start != (live.last_start if revise else len(live.answers)):
            raise Conflict(f"The count has {len(live.answers)} answers by now. Get it again.")
        if len(codes) != len(screen.cells):
            raise InputRejected(
                f"Give an answer for each of the screen's {len(screen.cells)} cells."
            )
        names = [*(name for name in live.counted_by if name != caller.name), caller.name]
        change = update(counts).filter_by(biopsy_id=biopsy_id, number=number)
        connection.execute(change.values(answers=live.answers[:start] + codes, counted_by=names))
        facts = {"number": number, "start": start, "answers": answers}
        action = "count.revised" if revise else "count.answered"
        note(connection, caller.study, caller.actor, action, biopsy_id, **facts)


def finish_count(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    number: int,
    answers_sha256: str | None = None,
    latest_version: int | None = None,
) -> BiopsyState:
    """Make a version that rests on the answers so far. The count can go on afterwards.

    The caller must have seen them all: by giving the last ones, or by naming their hash.
    """
    cells = find_population(records, caller, biopsy_id)
    with _changing(records, caller, biopsy_id, cells) as (transaction, biopsy, found):
        live, connection = _numbered(found, number), transaction.connection
        require_idle(biopsy)
        require_latest(biopsy, latest_version)
        least = cells.least_answers
        if len(live.answers) < least or (share := live.share(cells.threshold_percent)) is None:
            raise Conflict(f"Answer at least {least} cells first.")
        if not share.plasma + share.other:
            raise Conflict("No answer names a cell's type, so there is no share to report.")
        if not (
            answers_sha256 == live.sha256 if answers_sha256 else live.counted_by[-1] == caller.name
        ):
            raise Conflict(
                f"You may not have seen the last answers, which {live.counted_by[-1]} gave. Get "
                "the count again, and name its answers_sha256 to finish it."
            )
        pin, decided = last_decided(connection, biopsy_id)
        result = {"result": share, "finished_at": now()}
        finished = tuple(
            count.model_copy(update=result) if count.number == number else count
            for count in begun_counts(connection, biopsy_id, decided.review)
        )
        review = decided.review.model_copy(update={"counts": finished})
        like = decided.model_copy(update={"review": review})
        start_analysis(transaction, biopsy, pin, "Guided count", like)
        facts = {"number": number} | share.model_dump(mode="json")
        note(connection, caller.study, caller.actor, "count.finished", biopsy_id, **facts)
        return find_biopsy(connection, caller, biopsy_id)


@contextmanager
def _changing(
    records: Records, caller: Caller, biopsy_id: str, cells: Population
) -> Iterator[tuple[Transaction, BiopsyState, LiveCount | None]]:
    with records.writing() as transaction:
        biopsy = find_biopsy(transaction.connection, caller, biopsy_id, lock=True)
        biopsy.require_not_withdrawn()
        if biopsy.latest_version != cells.latest_version:
            raise Conflict("A new version has just been made. Try again.")
        yield transaction, biopsy, live_count(transaction.connection, biopsy_id, cells)


def _numbered(live: LiveCount | None, number: int) -> LiveCount:
    if live is None or live.number != number:
        raise Conflict(
            f"Count {number} is not under way: its cells have changed, or it was begun again."
        )
    return live
