"""Posting, finding and changing biopsies."""

from typing import Self

from flask import Response, g, request, url_for
from pydantic import Field
from werkzeug.exceptions import UnsupportedMediaType

from pathotyper.core.schema import Record
from pathotyper.readouts.pathotype.verdict import Pathotype
from pathotyper.server.api import intake
from pathotyper.server.api.context import app_state, records_and_caller, upload_slot
from pathotyper.server.api.failures import validated
from pathotyper.server.api.forms import (
    LIST_FIELDS,
    Correction,
    Grounds,
    Name,
    RequiredGrounds,
    SeenVersion,
    UploadedBiopsy,
)
from pathotyper.server.api.moments import Moment
from pathotyper.server.api.routes.specification import (
    WITH_BODY,
    BiopsyPath,
    IdempotencyHeader,
    answer,
    created,
    guarded,
    problems,
    reference,
)
from pathotyper.server.api.spool import spool_folder
from pathotyper.server.biopsies import changes, withdrawing
from pathotyper.server.biopsies.hiding import shown_state
from pathotyper.server.db import biopsies
from pathotyper.server.db.biopsies import BiopsyState, Status, find_biopsy, stored_slides
from pathotyper.server.db.tables import FILTERS
from pathotyper.server.db.work_list import Need

api = guarded("Biopsies", "A biopsy is one specimen, with one or more slides.")


class BiopsyStatus(BiopsyState):
    """A biopsy as it stands. `status`, `progress` and `error` are those of its latest analysis."""

    progress: float
    """From 0 to 1."""

    @classmethod
    def of(cls, state: BiopsyState) -> Self:
        state = shown_state(state, g.caller)
        return cls(**dict(state), progress=round(state.tasks_done / max(state.tasks_total, 1), 3))


class BiopsyPage(Record):
    items: list[BiopsyStatus]
    next_cursor: str | None
    """Null on the last page."""


class SentSlide(Record):
    sha256: str
    size_bytes: int
    mpp: float | None
    """The pixel size in µm that was given, or null for the file's own."""
    block: str | None


class SentSlides(Record):
    items: list[SentSlide]


class Reanalysis(SeenVersion, Grounds):
    pass


class BiopsyQuery(Record):
    status: Status | None = None
    pathotype: Pathotype | None = None
    name: Name = None
    accession: Name = None
    subject: Name = None
    visit: Name = None
    site: Name = None
    needs: Need | None = None
    """The work list: those that need a look, for this cause or for `any`."""
    search: Name = None
    """Words, each of which is part of a field, in either letter case, or the start of an id."""
    updated_since: Moment | None = None
    """Only those whose `updated_at` is this or later. Without a zone, it is in UTC."""
    withdrawn: bool | None = None
    """Only those that are withdrawn, or only the others. By default, both."""
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: str | None = None
    """The `next_cursor` of the page before."""


@api.post(
    "/biopsies",
    request_body={
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": reference("BiopsyForm"),
                "encoding": {name: {"explode": True} for name in LIST_FIELDS},
            },
            "application/json": {"schema": reference("UploadedBiopsy")},
        },
    },
    responses={202: created("Accepted.", "BiopsyStatus")} | problems(403, 404, 409, *WITH_BODY),
)
def post_biopsy(header: IdempotencyHeader) -> Response:
    """Post a biopsy

    Send the slides as a form, or name complete uploads in JSON.
    The same request with the same Idempotency-Key gives the same biopsy.
    """
    if not (request.is_json or request.mimetype == "multipart/form-data"):
        raise UnsupportedMediaType("Send multipart/form-data with a `slide`, or JSON.")
    with upload_slot(), spool_folder(app_state().records.settings) as folder:
        if request.is_json:
            body = validated(UploadedBiopsy, request.get_json())
            biopsy = intake.accept_uploads(body, folder, header.key)
        else:
            biopsy = intake.accept_form(folder, header.key)
    g.biopsy_id = biopsy.id
    return answer(BiopsyStatus.of(biopsy), 202, url_for(".get_biopsy", id=biopsy.id))


@api.get("/biopsies", responses={200: BiopsyPage})
def list_biopsies(query: BiopsyQuery) -> Response:
    """List biopsies, the newest first"""
    options = query.model_dump(exclude=set(FILTERS))
    page = biopsies.list_biopsies(
        *records_and_caller(), query.model_dump(exclude=set(options)), **options
    )
    items = list(map(BiopsyStatus.of, page.items))
    return answer(BiopsyPage(items=items, next_cursor=page.next_cursor))


@api.get("/biopsies/<id>", responses={200: BiopsyStatus} | problems(404))
def get_biopsy(path: BiopsyPath) -> Response:
    """Get a biopsy's status"""
    return answer(BiopsyStatus.of(biopsies.get_biopsy(*records_and_caller(), path.id)))


@api.get("/biopsies/<id>/slides", responses={200: SentSlides} | problems(404))
def list_slides(path: BiopsyPath) -> Response:
    """List a biopsy's slides"""
    records, caller = records_and_caller()
    with records.database.reading() as connection:
        slides = stored_slides(connection, find_biopsy(connection, caller, path.id).id)
    items = [SentSlide(**each.model_dump(include=set(SentSlide.model_fields))) for each in slides]
    return answer(SentSlides(items=items))


@api.patch("/biopsies/<id>", responses={200: BiopsyStatus} | problems(403, 404, 409, *WITH_BODY))
def correct_biopsy(path: BiopsyPath, body: Correction) -> Response:
    """Correct a biopsy's fields, pixel size or blocks

    No report changes: if there is one, a new version follows, with the same numbers.
    Another `mpp` or `block` starts an analysis, whose version is unsigned.
    A signed biopsy needs a reviewer whose key names its user.
    """
    fields = body.model_dump(exclude_unset=True, exclude={"reason", "latest_version"})
    of_slides = {name: fields.pop(name) for name in ("mpp", "block") if name in fields}
    lists = {name: each if isinstance(each, list) else [each] for name, each in of_slides.items()}
    state = changes.correct_biopsy(
        *records_and_caller(),
        path.id,
        fields,
        body.reason,
        body.latest_version,
        lists.get("mpp", ()),
        lists.get("block", ()),
    )
    return answer(BiopsyStatus.of(state))


@api.delete("/biopsies/<id>", responses={204: None} | problems(403, 404, 409))
def delete_biopsy(path: BiopsyPath, query: Grounds) -> Response:
    """Delete a biopsy, with its slides and reports

    For admins. A signed one takes a reason. Only its entries in the audit trail stay.
    """
    changes.delete_biopsy(*records_and_caller(), path.id, query.reason)
    return Response(status=204)


@api.post(
    "/biopsies/<id>/withdraw", responses={200: BiopsyStatus} | problems(403, 404, 409, *WITH_BODY)
)
def withdraw_biopsy(path: BiopsyPath, body: RequiredGrounds) -> Response:
    """Withdraw a biopsy

    It stays on record with its reports, but leaves the results, and its scans may be posted again.
    A signed biopsy needs a reviewer.
    """
    state = withdrawing.withdraw_biopsy(*records_and_caller(), path.id, body.reason)
    return answer(BiopsyStatus.of(state))


@api.post(
    "/biopsies/<id>/reinstate", responses={200: BiopsyStatus} | problems(403, 404, 409, *WITH_BODY)
)
def reinstate_biopsy(path: BiopsyPath, body: RequiredGrounds) -> Response:
    """Undo a withdrawal"""
    state = withdrawing.reinstate_biopsy(*records_and_caller(), path.id, body.reason)
    return answer(BiopsyStatus.of(state))


@api.post("/biopsies/<id>/cancel", responses={200: BiopsyStatus} | problems(403, 404, 409))
def cancel_biopsy(path: BiopsyPath) -> Response:
    """Cancel the analysis under way

    This withdraws the act that began it. Once there is a report, it is for reviewers.
    """
    return answer(BiopsyStatus.of(changes.cancel_biopsy(*records_and_caller(), path.id)))


@api.post("/biopsies/<id>/retry", responses={202: BiopsyStatus} | problems(403, 404, 409))
def retry_biopsy(path: BiopsyPath) -> Response:
    """Take up a failed or cancelled analysis"""
    return answer(BiopsyStatus.of(changes.retry_biopsy(*records_and_caller(), path.id)), 202)


@api.post(
    "/biopsies/<id>/reanalyse",
    request_body={"content": {"application/json": {"schema": reference("Reanalysis")}}},
    responses={202: BiopsyStatus} | problems(403, 404, 409, *WITH_BODY),
)
def reanalyse_biopsy(path: BiopsyPath, body: Reanalysis) -> Response:
    """Make a new version, with the study's present settings

    For reviewers. A signed version stays the current one.
    """
    state = changes.reanalyse_biopsy(
        *records_and_caller(), path.id, body.reason, body.latest_version
    )
    return answer(BiopsyStatus.of(state), 202)
