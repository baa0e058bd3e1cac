"""Signing and overruling. A version never changes, so the signature goes on a copy of it."""

from sqlalchemy import Connection

from pathotyper.analysis.review import Ruling, Signature
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.analyses import (
    begun_counts,
    last_decided,
    last_signed,
    require_idle,
    require_latest,
    version_bases,
)
from pathotyper.server.biopsies.starting import start_signing
from pathotyper.server.biopsies.versions import Version, find_version, signing_event
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.text import MAX_REASON, clean, required


def sign_version(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    number: int,
    comment: str | None = None,
    latest_version: int | None = None,
) -> BiopsyState:
    """Put the user's name to a version's result. The copy is current until another is signed."""
    return _sign(records, caller, biopsy_id, _signature(caller, number, comment), latest_version)


def overrule_version(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    number: int,
    pathotype: Ruling,
    reason: str,
    comment: str | None = None,
    latest_version: int | None = None,
) -> BiopsyState:
    """Sign another result than the version's, or settle an indeterminate one."""
    signature = _signature(caller, number, comment)
    ruling = {"pathotype": pathotype, "reason": required("reason", reason, MAX_REASON)}
    return _sign(records, caller, biopsy_id, signature.model_copy(update=ruling), latest_version)


def _signature(caller: Caller, number: int, comment: str | None) -> Signature:
    return Signature(
        signed_by=caller.reviewer(),
        signed_at=now(),
        version=number,
        comment=clean("comment", comment, MAX_REASON),
    )


def _sign(
    records: Records, caller: Caller, biopsy_id: str, signature: Signature, seen: int | None
) -> BiopsyState:
    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        version = find_version(connection, biopsy, signature.version)
        require_idle(biopsy)
        if version.version < (signed := last_signed(connection, biopsy_id) or 0):
            raise Conflict(f"Version {signed} is already signed.")
        require_latest(biopsy, seen or version.version)
        _check(version, signature)
        signature = signature.model_copy(update=_left_out(connection, biopsy_id, version.version))
        reason = f"Overruled: {signature.reason}" if signature.pathotype else "Signed"
        start_signing(transaction, biopsy, signature, reason)
        facts: dict[str, object] = {
            "version": version.version,
            "report_sha256": version.report_sha256,
            "pathotype": signature.pathotype or version.pathotype,
        }
        if signature.pathotype:
            facts |= {"overruled": version.pathotype, "reason": signature.reason}
        said = signature.model_dump(include={"comment", "passed_over"}, exclude_defaults=True)
        event = signing_event(signature)
        note(connection, caller.study, caller.actor, event, biopsy_id, **facts, **said)
        return find_biopsy(connection, caller, biopsy_id)


def _left_out(connection: Connection, biopsy_id: str, number: int) -> dict[str, tuple[int, ...]]:
    """Return the signature's fields that name what the version does not show."""
    read, *later = (basis.analysis for basis in version_bases(connection, biopsy_id)[number - 1 :])
    shown = {(count.number, count.answered, count.result) for count in read.review.counts}
    counts = begun_counts(
        connection, biopsy_id, last_decided(connection, biopsy_id).analysis.review
    )
    earlier = read.review.signature.passed_over if read.review.signature else ()
    return {
        "passed_over": (*earlier, *(each.version for each in later)),
        "later_counts": tuple(
            c.number for c in counts if (c.number, c.answered, c.result) not in shown
        ),
    }


def _check(version: Version, signature: Signature) -> None:
    if not signature.pathotype:
        if version.signed_by:
            raise Conflict(f"Version {version.version} is already signed.")
        if version.pathotype == "indeterminate":
            raise Conflict(
                "The result is indeterminate. Overrule it with a pathotype and a reason."
            )
    elif version.pathotype is None:
        raise Conflict("This assay gives no pathotype to overrule.")
    elif signature.pathotype == version.pathotype:
        raise InputRejected(f"The version's result is {version.pathotype} already. Sign it.")
