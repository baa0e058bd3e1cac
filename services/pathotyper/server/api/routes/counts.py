"""The guided count."""

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.readouts.pathotype.count.sampling import SCREEN_CELLS
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.forms import Grounds, SeenVersion
from pathotyper.server.api.routes.biopsies import BiopsyStatus
from pathotyper.server.api.routes.specification import (
    WITH_BODY,
    BiopsyPath,
    answer,
    guarded,
    problems,
    reference,
)
from pathotyper.server.review import counting
from pathotyper.server.review.count_state import AnswerName, CountState, count_state

api = guarded("Counts", "A reviewer types randomly drawn cells, and the plasma check rests on it.")

_REFUSALS = problems(403, 404, 409)


class CountQuery(Record):
    number: int
    """The count's."""


class Finishing(SeenVersion, CountQuery):
    answers_sha256: str | None = None
    """Of the count as you saw it. It is needed unless you gave its last answers."""


class Answers(CountQuery):
    start: int
    """The screen's."""
    answers: list[AnswerName] = Field(min_length=1, max_length=SCREEN_CELLS)
    revise: bool = False
    """Replace the answers of the screen that was answered last."""


@api.get("/biopsies/<id>/count", responses={200: CountState} | _REFUSALS)
def get_count(path: BiopsyPath) -> Response:
    """Get the likely effort or, once a count is begun, its result so far and its next screen"""
    return answer(count_state(*records_and_caller(), path.id))


@api.post(
    "/biopsies/<id>/count",
    request_body={"content": {"application/json": {"schema": reference("Grounds")}}},
    responses={200: CountState} | _REFUSALS | problems(*WITH_BODY),
)
def begin_count(path: BiopsyPath, body: Grounds) -> Response:
    """Begin a count

    Cells are drawn once. With a reason, a count under way begins again, on the same draws.
    """
    counting.begin_count(*records_and_caller(), path.id, body.reason)
    return answer(count_state(*records_and_caller(), path.id))


@api.post(
    "/biopsies/<id>/count/answers", responses={200: CountState} | _REFUSALS | problems(*WITH_BODY)
)
def answer_screen(path: BiopsyPath, body: Answers) -> Response:
    """Answer a screen of cells"""
    counting.answer_screen(
        *records_and_caller(), path.id, body.number, body.start, body.answers, body.revise
    )
    return answer(count_state(*records_and_caller(), path.id))


@api.post(
    "/biopsies/<id>/count/finish", responses={202: BiopsyStatus} | _REFUSALS | problems(*WITH_BODY)
)
def finish_count(path: BiopsyPath, body: Finishing) -> Response:
    """Make a version whose plasma check rests on the count"""
    return answer(
        BiopsyStatus.of(counting.finish_count(*records_and_caller(), path.id, **dict(body))), 202
    )
