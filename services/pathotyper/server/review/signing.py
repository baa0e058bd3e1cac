"""Signing and overruling. A version never changes, so the signature goes on a copy of it."""

from pathotyper.analysis.review import Ruling, Signature
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.analyses import (
    begun_counts,
    last_signed,
    require_idle,
    start_analysis,
    version_basis,
)
from pathotyper.server.biopsies.versions import Version, find_version, signing_event
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.text import MAX_REASON, required


def sign_version(records: Records, caller: Caller, biopsy_id: str, number: int) -> BiopsyState:
    """Put the user's name to a version's result. The copy is current until another is signed."""
    signature = Signature(signed_by=caller.reviewer(), signed_at=now(), version=number)
    return _sign(records, caller, biopsy_id, signature)


def overrule_version(
    records: Records, caller: Caller, biopsy_id: str, number: int, pathotype: Ruling, reason: str
) -> BiopsyState:
    """Sign another result than the version's, or settle an indeterminate one."""
    signature = Signature(
        signed_by=caller.reviewer(),
        signed_at=now(),
        version=number,
        pathotype=pathotype,
        reason=required("reason", reason, MAX_REASON),
    )
    return _sign(records, caller, biopsy_id, signature)


def _sign(records: Records, caller: Caller, biopsy_id: str, signature: Signature) -> BiopsyState:
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        version, _ = find_version(connection, biopsy, signature.version)
        require_idle(biopsy)
        _check(version, signature, last_signed(connection, biopsy_id) or 0)
        basis = version_basis(connection, biopsy_id, version.version)
        shown = basis.analysis.review.counts
        later = tuple(c.number for c in begun_counts(connection, biopsy_id) if c not in shown)
        signature = signature.model_copy(update={"later_counts": later})
        reason = f"Overruled: {signature.reason}" if signature.pathotype else "Signed"
        start_analysis(transaction, biopsy, basis.pin, reason, basis.reviewed(signature=signature))
        facts = {
            "version": version.version,
            "report_sha256": version.report_sha256,
            "pathotype": signature.pathotype or version.pathotype,
        }
        if signature.pathotype:
            facts |= {"overruled": version.pathotype, "reason": signature.reason}
        note(connection, caller.study, caller.actor, signing_event(signature), biopsy_id, **facts)
        return find_biopsy(connection, caller, biopsy_id)


def _check(version: Version, signature: Signature, signed: int) -> None:
    if version.version < signed or (version.version == signed and not signature.pathotype):
        raise Conflict(f"Version {signed} is already signed.")
    if not signature.pathotype:
        if version.pathotype == "indeterminate":
            raise Conflict(
                "The result is indeterminate. Overrule it with a pathotype and a reason."
            )
    elif version.pathotype is None:
        raise Conflict("This assay gives no pathotype to overrule.")
    elif signature.pathotype == version.pathotype:
        raise InputRejected(f"The version's result is {version.pathotype} already. Sign it.")
