"""Blind reads."""

from flask import Response

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.forms import Reason
from pathotyper.server.api.routes.specification import (
    WITH_BODY,
    BiopsyPath,
    answer,
    guarded,
    problems,
)
from pathotyper.server.review import reads
from pathotyper.server.review.reads import Findings, OwnRead, Read, Reading, ReadingQueue

api = guarded("Reads", "A pathologist's own findings, made without the model's or anyone else's.")


class NewRead(Findings):
    reason: Reason | None = None
    """Needed to change an earlier read."""
    confirmed: bool = False
    """Needed for a pathotype that the read's own scores contradict."""


class Reads(Record):
    items: list[Read]
    """The oldest first."""


@api.get("/reads", responses={200: Reads} | problems(403))
def list_reads() -> Response:
    """List every reader's reads

    For admins.
    """
    return answer(Reads(items=reads.list_reads(*records_and_caller())))


@api.get("/reads/queue", responses={200: ReadingQueue} | problems(403))
def get_reading_queue() -> Response:
    """List the biopsies that the key's user has yet to read"""
    return answer(reads.reading_queue(*records_and_caller()))


@api.get("/biopsies/<id>/read", responses={200: Reading} | problems(403, 404))
def get_read(path: BiopsyPath) -> Response:
    """Get the scenes to read, and the key's user's own read"""
    return answer(reads.open_reading(*records_and_caller(), path.id))


@api.post("/biopsies/<id>/read", responses={200: OwnRead} | problems(403, 404, 409, *WITH_BODY))
def record_read(path: BiopsyPath, body: NewRead) -> Response:
    """Record a blind read

    For a reader's key, which can see no result.
    """
    findings = Findings(**body.model_dump(exclude={"reason", "confirmed"}))
    read = reads.record_read(
        *records_and_caller(), path.id, findings, body.reason, confirmed=body.confirmed
    )
    return answer(read)
