"""What can be done to a biopsy once it is in."""

import contextlib
from collections.abc import Mapping

from sqlalchemy import delete

from pathotyper.analysis import Biopsy
from pathotyper.errors import InputRejected, StoreUnavailable
from pathotyper.server.biopsies.analyses import (
    end_analysis,
    last_basis,
    last_signed,
    require_idle,
    start_analysis,
    version_basis,
)
from pathotyper.server.biopsies.subjects import note_shared_slide, refuse_other_subject
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, set_biopsy, stored_slides
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict, Forbidden
from pathotyper.server.db.tables import biopsies
from pathotyper.server.db.text import MAX_REASON, clean, clean_fields, required
from pathotyper.server.studies.studies import lock_study, read_study
from pathotyper.server.tasks.queues import Errand, add_chore, admit_analyses


def cancel_biopsy(records: Records, caller: Caller, biopsy_id: str) -> BiopsyState:
    """Stop the analysis under way. To cancel twice is harmless; after its end, a `Conflict`."""
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        if biopsy.under_way:
            if last_basis(connection, biopsy_id).analysis.review.signature:
                caller.require("reviewer")
            end_analysis(transaction, biopsy_id, "cancelled")
            note(connection, caller.study, caller.actor, "analysis.cancelled", biopsy_id)
        elif biopsy.status != "cancelled":
            raise Conflict(f"The analysis has already {biopsy.status}.")
        return find_biopsy(connection, caller, biopsy_id)


def retry_biopsy(records: Records, caller: Caller, biopsy_id: str) -> BiopsyState:
    """Take up a failed or cancelled analysis where it stopped, with the pin that it had."""
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        if biopsy.status not in ("failed", "cancelled"):
            raise Conflict("Only a failed or cancelled analysis can be retried.")
        pin, analysis = last_basis(connection, biopsy_id)
        signature = analysis.review.signature
        if signature and caller.reviewer() != (signature.corrected_by or signature.signed_by):
            raise Forbidden("That analysis bears a signature, so only its reviewer can retry it.")
        start_analysis(transaction, biopsy, pin, "Retry", analysis)
        note(connection, caller.study, caller.actor, "analysis.retried", biopsy_id)
        return find_biopsy(connection, caller, biopsy_id)


def reanalyse_biopsy(
    records: Records, caller: Caller, biopsy_id: str, reason: str | None = None
) -> BiopsyState:
    """Make a new version with the study's present pin for its assay. Only changed steps run.

    For reviewers. Raises `Conflict` while an analysis is under way.
    """
    caller.require("reviewer")
    reason = clean("reason", reason, MAX_REASON)
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        require_idle(biopsy)
        pin = read_study(connection, caller.study).pins[biopsy.assay]
        start_analysis(transaction, biopsy, pin, reason or "Re-analysis")
        note(connection, caller.study, caller.actor, "analysis.repeated", biopsy_id, reason=reason)
        return find_biopsy(connection, caller, biopsy_id)


def correct_biopsy(
    records: Records, caller: Caller, biopsy_id: str, changes: Mapping[str, str | None], reason: str
) -> BiopsyState:
    """Set the fields of `Biopsy` that `changes` names. None clears one.

    No report changes. An analysis under way starts again with the new fields, and keeps its work.
    Otherwise, if there is a report, a new version is made with that report's pin, so with the same
    numbers. If this release cannot give those, it is a `Conflict`: the report would keep the error.
    A signed biopsy is corrected only by a named reviewer, and its new version is signed too.
    """
    reason = required("reason", reason, MAX_REASON)
    if not changes.keys() <= Biopsy.model_fields.keys():
        raise InputRejected(f"Only these can be corrected: {', '.join(Biopsy.model_fields)}.")
    with records.writing() as transaction:
        connection = transaction.connection
        lock_study(connection, caller.study)
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        old = biopsy.fields.model_dump()
        new = clean_fields(Biopsy(**old | dict(changes))).model_dump()
        new["site"] = caller.own_site(new["site"])
        changed = {
            name: {"from": old[name], "to": new[name]} for name in old if old[name] != new[name]
        }
        if not changed:
            return biopsy
        hashes = [slide.sha256 for slide in stored_slides(connection, biopsy_id)]
        subject = new["subject"] if "subject" in changed else None
        unseen = refuse_other_subject(connection, caller, biopsy_id, subject, hashes)
        set_biopsy(connection, biopsy_id, **new)
        _report_correction(transaction, caller, biopsy.model_copy(update=new), reason)
        action = "biopsy.corrected"
        note(connection, caller.study, caller.actor, action, biopsy_id, reason=reason, **changed)
        if unseen:
            note_shared_slide(connection, caller.study, biopsy_id, *unseen)
        return find_biopsy(connection, caller, biopsy_id)


def _report_correction(
    transaction: Transaction, caller: Caller, biopsy: BiopsyState, reason: str
) -> None:
    connection, reason = transaction.connection, f"Correction: {reason}"
    if signed := last_signed(connection, biopsy.id):
        if caller.role == "submitter":
            raise Forbidden("The report is signed, so only a reviewer can correct its fields.")
        corrector = {"corrected_by": caller.reviewer()}
        require_idle(biopsy)
        basis = version_basis(connection, biopsy.id, signed)
        assert basis.analysis.review.signature is not None
        like = basis.reviewed(
            signature=basis.analysis.review.signature.model_copy(update=corrector)
        )
        start_analysis(transaction, biopsy, basis.pin, reason, like)
    elif biopsy.under_way or biopsy.latest_version:
        pin, like = last_basis(connection, biopsy.id, None if biopsy.under_way else "succeeded")
        if like.review.signature:
            raise Conflict("The report is being signed. Wait for it.")
        if biopsy.under_way:
            end_analysis(transaction, biopsy.id, "cancelled")
        start_analysis(transaction, biopsy, pin, reason, like)


def delete_biopsy(
    records: Records, caller: Caller, biopsy_id: str, reason: str | None = None
) -> None:
    """Remove the biopsy with its slides, cells and reports. Only its audit entries stay.

    For admins. Workers remove whatever tasks in flight still write, and their cached slides.
    """
    caller.require("admin")
    reason = clean("reason", reason, MAX_REASON)
    with records.writing() as transaction:
        connection = transaction.connection
        find_biopsy(connection, caller, biopsy_id, lock=True)
        connection.execute(delete(biopsies).where(biopsies.c.id == biopsy_id))
        for delay_seconds in (0, records.settings.lease_seconds):
            add_chore(transaction, Errand.TIDY, biopsy_id, delay_seconds=delay_seconds)
        transaction.afterwards.append(admit_analyses)
        note(connection, caller.study, caller.actor, "biopsy.deleted", biopsy_id, reason=reason)
    with contextlib.suppress(StoreUnavailable):
        records.store.within(biopsy_folder(biopsy_id)).delete_all()
