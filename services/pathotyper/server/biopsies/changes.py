"""What can be done to a biopsy once it is in."""

import contextlib
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select

from pathotyper.analysis import Biopsy
from pathotyper.errors import InputRejected, StoreUnavailable
from pathotyper.server.biopsies.analyses import (
    end_analysis,
    last_basis,
    require_idle,
    require_latest,
)
from pathotyper.server.biopsies.scans import Clash, note_clashes, refuse_other_specimen
from pathotyper.server.biopsies.slide_changes import (
    PixelSizes,
    SlideChange,
    plan_slide_change,
    record_slides,
)
from pathotyper.server.biopsies.starting import (
    awaits_correction,
    start_analysis,
    start_correction,
    start_signing,
)
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, set_biopsy, stored_slides
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.refusals import Conflict, Forbidden
from pathotyper.server.db.tables import analyses, biopsies, reanalyses
from pathotyper.server.db.text import MAX_REASON, clean, clean_fields, required
from pathotyper.server.studies.studies import lock_study, read_study
from pathotyper.server.tasks.queues import TaskKind, add_chore, start_held_analyses


def cancel_biopsy(records: Records, caller: Caller, biopsy_id: str) -> BiopsyState:
    """Stop the analysis under way, which withdraws the act that began it.

    To cancel twice is harmless; after its end, it is a `Conflict`.
    """
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        if biopsy.under_way:
            if awaits_correction(connection, biopsy):
                raise Conflict(
                    "The analysis carries a correction into the report, so it cannot be cancelled. "
                    "To undo the correction, correct the fields again."
                )
            withdrawn = {}
            if biopsy.latest_version:
                caller.require("reviewer")
                withdrawn = {"withdrawn": _last_reason(connection, biopsy_id)}
            end_analysis(transaction, biopsy_id, "cancelled")
            note(
                connection, caller.study, caller.actor, "analysis.cancelled", biopsy_id, **withdrawn
            )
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
        signature, reason = analysis.review.signature, _last_reason(connection, biopsy_id)
        if signature and caller.reviewer() != (signature.corrected_by or signature.signed_by):
            raise Forbidden("That analysis bears a signature, so only its reviewer can retry it.")
        if signature and not signature.corrected_by:
            start_signing(transaction, biopsy, signature, reason)
        elif signature or analysis.original:
            start_correction(transaction, biopsy, reason, None)
        else:
            if biopsy.latest_version:
                caller.require("reviewer")
            start_analysis(transaction, biopsy, pin, reason or "Retry", analysis)
        note(connection, caller.study, caller.actor, "analysis.retried", biopsy_id)
        return find_biopsy(connection, caller, biopsy_id)


def reanalyse_biopsy(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    reason: str | None = None,
    latest_version: int | None = None,
) -> BiopsyState:
    """Make a new version with the study's present pin for its assay. Only changed steps run.

    For reviewers. Raises `Conflict` while an analysis is under way.
    """
    caller.require("reviewer")
    reason = clean("reason", reason, MAX_REASON)
    with records.writing() as transaction:
        biopsy = find_biopsy(transaction.connection, caller, biopsy_id, lock=True)
        require_idle(biopsy)
        require_latest(biopsy, latest_version)
        start_reanalysis(transaction, biopsy, caller.actor, reason)
        return find_biopsy(transaction.connection, caller, biopsy_id)


def start_reanalysis(
    transaction: Transaction, biopsy: BiopsyState, actor: str, reason: str | None
) -> None:
    connection = transaction.connection
    pin = read_study(connection, biopsy.study).pins[biopsy.assay]
    start_analysis(transaction, biopsy, pin, reason or "Re-analysis")
    connection.execute(delete(reanalyses).filter_by(biopsy_id=biopsy.id))
    note(connection, biopsy.study, actor, "analysis.repeated", biopsy.id, reason=reason)


def correct_biopsy(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    changes: Mapping[str, str | None],
    reason: str,
    latest_version: int | None = None,
    mpp: PixelSizes = (),
    block: Sequence[str | None] = (),
) -> BiopsyState:
    """Set the fields of `Biopsy` that `changes` names. None clears one.

    No report changes: the current and the latest are copied with the new fields. An analysis under
    way starts again with them, and keeps its work. A signed biopsy needs a named reviewer.
    Another `mpp` or `block` starts an analysis, and takes effect with its version.
    """
    reason = required("reason", reason, MAX_REASON)
    if not changes.keys() <= Biopsy.model_fields.keys():
        raise InputRejected(f"Only these can be corrected: {', '.join(Biopsy.model_fields)}.")
    with records.writing() as transaction:
        connection = transaction.connection
        lock_study(connection, caller.study)
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        require_latest(biopsy, latest_version)
        old = biopsy.fields.model_dump()
        new = clean_fields(Biopsy(**old | dict(changes))).model_dump()
        new["site"] = caller.own_site(new["site"])
        changed: dict[str, object] = {
            name: {"from": old[name], "to": new[name]} for name in old if old[name] != new[name]
        }
        if change := plan_slide_change(records, connection, biopsy, mpp, block):
            changed |= change.changed
        if not changed and (biopsy.under_way or not awaits_correction(connection, biopsy)):
            return biopsy
        fresh = Biopsy(**{name: new[name] for name in old if name in changed})
        unseen = _vet_correction(connection, caller, biopsy, fresh)
        set_biopsy(connection, biopsy_id, **new)
        _report_correction(transaction, caller, biopsy.model_copy(update=new), reason, change)
        action = "biopsy.corrected"
        note(connection, caller.study, caller.actor, action, biopsy_id, reason=reason, **changed)
        note_clashes(connection, caller.study, biopsy_id, unseen)
        return find_biopsy(connection, caller, biopsy_id)


def _vet_correction(
    connection: Connection, caller: Caller, biopsy: BiopsyState, changed: Biopsy
) -> list[Clash]:
    """Only what changes is checked, so that one wrong field does not hold up mending another."""
    biopsy.require_not_withdrawn()
    read_study(connection, caller.study).require_listed(site=changed.site, visit=changed.visit)
    scans = stored_slides(connection, biopsy.id)
    return refuse_other_specimen(connection, caller, biopsy.id, changed, scans)


def _report_correction(
    transaction: Transaction,
    caller: Caller,
    biopsy: BiopsyState,
    reason: str,
    change: SlideChange | None,
) -> None:
    connection, reason = transaction.connection, f"Correction: {reason}"
    if biopsy.signed and caller.role == "submitter":
        raise Forbidden("The report is signed, so only a reviewer can correct its fields.")
    corrector = caller.reviewer() if biopsy.signed else None
    if biopsy.under_way:
        pin, begun = last_basis(connection, biopsy.id)
        if (signature := begun.review.signature) and not signature.corrected_by:
            raise Conflict("The report is being signed. Wait for it.")
        end_analysis(transaction, biopsy.id, "cancelled")
        if not (change or signature or begun.original):
            start_analysis(transaction, biopsy, pin, reason, begun, corrector)
            return
    if change:
        start_analysis(transaction, biopsy, change.pin, reason, change.analysis, corrector)
        if not biopsy.latest_version:
            record_slides(connection, biopsy.id, change.analysis)
    elif biopsy.latest_version:
        start_correction(transaction, biopsy, reason, corrector)


def _last_reason(connection: Connection, biopsy_id: str) -> str | None:
    query = select(analyses.c.reason).filter_by(biopsy_id=biopsy_id)
    reason: str | None = connection.scalar(query.order_by(analyses.c.created_at.desc()).limit(1))
    return reason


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
        if find_biopsy(connection, caller, biopsy_id, lock=True).signed and reason is None:
            raise InputRejected(
                "The biopsy is signed, so give a reason for deleting it. To keep it on record but "
                "out of the results, withdraw it."
            )
        connection.execute(delete(biopsies).where(biopsies.c.id == biopsy_id))
        for delay_seconds in (0, records.settings.lease_seconds):
            add_chore(transaction, TaskKind.TIDY, biopsy_id, delay_seconds=delay_seconds)
        transaction.afterwards.append(start_held_analyses)
        note(connection, caller.study, caller.actor, "biopsy.deleted", biopsy_id, reason=reason)
    with contextlib.suppress(StoreUnavailable):
        records.store.within(biopsy_folder(biopsy_id)).delete_all()
