"""Taking a biopsy out of a study's results while it stays on record, and putting it back."""

from sqlalchemy import Connection, delete

from pathotyper.server.biopsies.deliveries import announce
from pathotyper.server.biopsies.scans import note_clashes, refuse_other_specimen
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, set_biopsy, stored_slides
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import reanalyses
from pathotyper.server.db.text import MAX_REASON, required
from pathotyper.server.studies.studies import lock_study


def withdraw_biopsy(records: Records, caller: Caller, biopsy_id: str, reason: str) -> BiopsyState:
    """Withdraw a biopsy, which frees its scans for another. To do so twice is harmless.

    Its reports stay, and an analysis under way runs to its end, but no other can begin.
    """
    reason = required("reason", reason, MAX_REASON)
    with records.writing() as transaction:
        connection = transaction.connection
        if not (biopsy := _to_change(connection, caller, biopsy_id)).withdrawn_at:
            set_biopsy(connection, biopsy_id, withdrawn_at=now(), withdrawn_reason=reason)
            connection.execute(delete(reanalyses).filter_by(biopsy_id=biopsy_id))
            announce(transaction, biopsy, "biopsy.withdrawn", reason=reason)
            action = "biopsy.withdrawn"
            note(connection, caller.study, caller.actor, action, biopsy_id, reason=reason)
        return find_biopsy(connection, caller, biopsy_id)


def reinstate_biopsy(records: Records, caller: Caller, biopsy_id: str, reason: str) -> BiopsyState:
    """Undo a withdrawal. Raises `Conflict` if another specimen has one of its scans by now."""
    reason = required("reason", reason, MAX_REASON)
    with records.writing() as transaction:
        connection = transaction.connection
        if (biopsy := _to_change(connection, caller, biopsy_id)).withdrawn_at:
            scans = stored_slides(connection, biopsy_id)
            unseen = refuse_other_specimen(connection, caller, biopsy_id, biopsy.fields, scans)
            set_biopsy(connection, biopsy_id, withdrawn_at=None, withdrawn_reason=None)
            announce(transaction, biopsy, "biopsy.reinstated", reason=reason)
            action = "biopsy.reinstated"
            note(connection, caller.study, caller.actor, action, biopsy_id, reason=reason)
            note_clashes(connection, caller.study, biopsy_id, unseen)
        return find_biopsy(connection, caller, biopsy_id)


def _to_change(connection: Connection, caller: Caller, biopsy_id: str) -> BiopsyState:
    """Lock the biopsy. Once it is signed, whether it counts is for a reviewer to say."""
    lock_study(connection, caller.study)
    biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
    if biopsy.signed:
        caller.require("reviewer")
    return biopsy
