"""Accepting a biopsy: all of it, once, or none of it."""

import contextlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert

from pathotyper.analysis import Biopsy
from pathotyper.analysis.specimen import check_blocks
from pathotyper.errors import InputRejected, StoreUnavailable
from pathotyper.models.assays import Panel
from pathotyper.server.biopsies.deliveries import check_callback
from pathotyper.server.biopsies.repeats import Idempotency, find_twin, remember, replayed
from pathotyper.server.biopsies.scans import Clash, note_clashes, refuse_other_specimen
from pathotyper.server.biopsies.starting import start_analysis
from pathotyper.server.biopsies.uploads import end_uploads, use_up_uploads
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder, slide_key
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import biopsies, slides, tasks
from pathotyper.server.db.text import clean_fields
from pathotyper.server.studies.pins import Pin
from pathotyper.server.studies.studies import ensure_assay, lock_study, read_study
from pathotyper.server.tasks.queues import TaskKind, add_chore
from pathotyper.slides.incoming import IncomingSlide

_LONGEST_COPY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Submission:
    biopsy: Biopsy
    slides: Sequence[IncomingSlide]
    assay: str | None = None
    """By default, the study's."""
    callback_url: str | None = None
    idempotency: Idempotency | None = None
    upload_ids: Sequence[str] = ()
    """The uploads that the slides came from. They end when the biopsy is accepted."""
    panel: Panel | None = None
    """In place of the study's, for every analysis of this biopsy."""
    reuse: bool = False
    """Whether a biopsy that has all of this already will do. No second one is then made."""


def submit_biopsy(records: Records, caller: Caller, submission: Submission) -> BiopsyState:
    """Store the slides and start the analysis; or, for a repeated request, return its biopsy.

    Raises `KeyReused`; `Conflict` if the caller can see one of the slides in another specimen,
    or the study is pinned to another release's steps; `Forbidden` for another site.
    """
    fields = clean_fields(submission.biopsy)
    fields = fields.model_copy(update={"site": caller.own_site(fields.site)})
    if submission.callback_url is not None:
        check_callback(submission.callback_url, records.settings)
    if not 0 < len({slide.sha256 for slide in submission.slides}) == len(submission.slides):
        raise InputRejected("A biopsy needs one slide or more, each given once.")
    check_blocks([slide.block for slide in submission.slides])
    if submission.assay is not None:
        ensure_assay(records, caller.study, submission.assay)
    biopsy_id = uuid.uuid4().hex
    with records.writing() as transaction:
        if earlier := _earlier(transaction, caller, fields, submission):
            return earlier
        _vet(transaction.connection, caller, fields, submission)
        # If this process dies with the slides half stored, a worker will remove them.
        undo = add_chore(transaction, TaskKind.TIDY, biopsy_id, delay_seconds=_LONGEST_COPY_SECONDS)
    folder = records.store.within(biopsy_folder(biopsy_id))
    try:
        for position, slide in enumerate(submission.slides):
            with slide.path.open("rb") as file:
                folder.put(slide_key(position), file)
        with records.writing() as transaction:
            if not (earlier := _earlier(transaction, caller, fields, submission)):
                transaction.connection.execute(delete(tasks).where(tasks.c.id == undo))
                return _accept(transaction, caller, biopsy_id, fields, submission)
    except (Conflict, InputRejected, NotFound, StoreUnavailable):  # nothing has been committed
        with contextlib.suppress(StoreUnavailable):
            folder.delete_all()
        raise
    with contextlib.suppress(StoreUnavailable):
        folder.delete_all()
    return earlier


def replayed_biopsy(
    records: Records,
    caller: Caller,
    idempotency: Idempotency | None,
    upload_ids: Sequence[str] = (),
) -> BiopsyState | None:
    """Return the biopsy that this very request made before, if there is one.

    Ask before assembling its uploads, which that request has ended. A second copy of them ends now,
    or it would outlast a delete. Raises `KeyReused`.
    """
    with records.database.reading() as connection:
        earlier = replayed(connection, caller, idempotency)
    if earlier and upload_ids:
        with records.writing() as transaction:
            end_uploads(transaction, caller, upload_ids)
    return earlier


def _earlier(
    transaction: Transaction, caller: Caller, fields: Biopsy, submission: Submission
) -> BiopsyState | None:
    """The biopsy that makes a new one needless. The answer holds until the transaction ends."""
    connection = transaction.connection
    lock_study(connection, caller.study)
    earlier = replayed(connection, caller, submission.idempotency)
    if earlier is None and submission.reuse:
        assay = submission.assay or read_study(connection, caller.study).pin.assay.name
        columns = _columns(caller, fields, submission, assay)
        if earlier := find_twin(connection, caller, columns, submission.slides):
            remember(connection, caller, submission.idempotency, earlier.id)
    if earlier:
        end_uploads(transaction, caller, submission.upload_ids)
    return earlier


def _columns(
    caller: Caller, fields: Biopsy, submission: Submission, assay: str
) -> dict[str, object]:
    panel = submission.panel.model_dump_json() if submission.panel else None
    order = {"assay": assay, "panel": panel, "callback_url": submission.callback_url}
    return {"study": caller.study, **fields.model_dump(), **order}


def _vet(
    connection: Connection, caller: Caller, fields: Biopsy, submission: Submission
) -> tuple[Pin, list[Clash]]:
    study = read_study(connection, caller.study)
    pin = study.pin if submission.assay is None else study.pins[submission.assay]
    study.require_listed(site=fields.site, visit=fields.visit)
    pin.require_same_steps()
    pin.with_panel(submission.panel).settings.require_fit(pin.assay)
    return pin, refuse_other_specimen(connection, caller, None, fields, submission.slides)


def _accept(
    transaction: Transaction, caller: Caller, biopsy_id: str, fields: Biopsy, submission: Submission
) -> BiopsyState:
    connection, given = transaction.connection, fields.model_dump()
    pin, unseen = _vet(connection, caller, fields, submission)
    columns = _columns(caller, fields, submission, pin.assay.name)
    columns |= {"id": biopsy_id, "status": "queued", "callback_site": caller.site}
    connection.execute(insert(biopsies), columns)
    for position, slide in enumerate(submission.slides):
        facts = {"sha256": slide.sha256, "zipped": slide.zipped, "mpp": slide.mpp}
        facts["block"] = slide.block
        place = {"biopsy_id": biopsy_id, "position": position, "region_wkb": slide.region_wkb}
        connection.execute(
            insert(slides), place | facts | {"size_bytes": slide.path.stat().st_size}
        )
    remember(connection, caller, submission.idempotency, biopsy_id)
    use_up_uploads(transaction, caller, submission.upload_ids)
    biopsy = find_biopsy(connection, caller, biopsy_id)
    start_analysis(transaction, biopsy, pin, None)
    hashes = [slide.sha256 for slide in submission.slides]
    note(
        connection,
        caller.study,
        caller.actor,
        "biopsy.submitted",
        biopsy_id,
        slides=hashes,
        blocks=[slide.block for slide in submission.slides],
        **given,
    )
    note_clashes(connection, caller.study, biopsy_id, unseen)
    return biopsy
