"""Knowing a request that has come before, so that it makes no second biopsy."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, insert, select

from pathotyper.server.biopsies.scans import IDENTITY, find_holders
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, stored_slides
from pathotyper.server.db.refusals import Conflict, KeyReused, NotFound
from pathotyper.server.db.tables import IN_USE, biopsies, idempotency_keys, slides
from pathotyper.slides.incoming import IncomingSlide

_METHOD = ("assay", "panel")
"""The same tissue may be posted again for another of these."""


class Idempotency(NamedTuple):
    key: str
    """It counts within the caller's study and site, for as long as the biopsy exists."""
    request_sha256: str
    """Of whatever makes two requests the same: their fields, and their slides or uploads."""


def scoped(caller: Caller, key: str) -> str:
    """Return an idempotency key's hash within the caller's study and site.

    It is hashed because a client may well use a file's name as its key.
    """
    return hashlib.sha256(json.dumps([caller.study, caller.site, key]).encode()).hexdigest()


def remember(
    connection: Connection, caller: Caller, idempotency: Idempotency | None, biopsy_id: str
) -> None:
    if idempotency is not None:
        key, request = idempotency
        row = {"sha256": scoped(caller, key), "request_sha256": request, "biopsy_id": biopsy_id}
        connection.execute(insert(idempotency_keys), row)


def replayed(
    connection: Connection, caller: Caller, idempotency: Idempotency | None
) -> BiopsyState | None:
    if idempotency is None:
        return None
    which = idempotency_keys.c.sha256 == scoped(caller, idempotency.key)
    if (row := connection.execute(select(idempotency_keys).where(which)).first()) is None:
        return None
    if row.request_sha256 != idempotency.request_sha256:
        raise KeyReused("This Idempotency-Key was used for another request. Use a new one.")
    try:
        return find_biopsy(connection, caller, row.biopsy_id)
    except NotFound:
        raise Conflict("This biopsy was accepted before, and moved to another site.") from None


def find_twin(
    connection: Connection,
    caller: Caller,
    columns: Mapping[str, object],
    sent: Sequence[IncomingSlide],
) -> BiopsyState | None:
    """Return the oldest biopsy that has these slides, and all that the post says of them.

    A withdrawn one must have no more than that, so that a mended post is not taken for it. Raises
    `Conflict` if there is none, but the same tissue is being analysed in the same way.
    """
    method = {name: columns[name] for name in _METHOD}
    holders = select(slides.c.biopsy_id).where(slides.c.sha256 == sent[0].sha256)
    query = select(biopsies).filter_by(**method).where(caller.sees(biopsies))
    query = query.order_by(IN_USE.desc(), biopsies.c.created_at)
    for row in connection.execute(query.where(biopsies.c.id.in_(holders))).all():
        if _difference(connection, row, columns, sent) is None:
            return find_biopsy(connection, caller, row.id)
    for row, same_tissue in find_holders(connection, caller.study, sent):
        same_method = all(getattr(row, name) == value for name, value in method.items())
        if same_tissue and same_method and caller.site in (None, row.site):
            raise Conflict(
                f"A slide is already in biopsy {row.id}, which differs in its "
                f"{_difference(connection, row, columns, sent) or 'slides'}. Check the file, or "
                "correct or withdraw that biopsy."
            )
    return None


def _difference(
    connection: Connection,
    biopsy: Row[Any],
    columns: Mapping[str, object],
    sent: Sequence[IncomingSlide],
) -> str | None:
    """Return the name of the first thing in which the biopsy is not as posted."""
    stored = stored_slides(connection, biopsy.id)
    if [slide.sha256 for slide in stored] != [slide.sha256 for slide in sent]:
        return "slides"
    if [slide.region_wkb for slide in stored] != [slide.region_wkb for slide in sent]:
        return "regions"
    compared = [(name, columns[name], getattr(biopsy, name)) for name in (*IDENTITY, *columns)]
    for given, kept in zip(sent, stored, strict=True):
        compared += [("mpp", given.mpp, kept.mpp), ("block", given.block, kept.block)]
    for name, given_value, kept_value in compared:
        # A name only labels a biopsy, so one that was posted without is still the same.
        is_open = name == "name" and kept_value is None
        is_open |= given_value is None and biopsy.withdrawn_at is None
        if given_value != kept_value and not is_open:
            return name
    return None
