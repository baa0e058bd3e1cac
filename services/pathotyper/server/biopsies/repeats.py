"""Knowing a request that has come before, so that it makes no second biopsy."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, stored_slides
from pathotyper.server.db.refusals import Conflict, KeyReused, NotFound
from pathotyper.server.db.tables import biopsies, idempotency_keys, slides
from pathotyper.slides.incoming import IncomingSlide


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
    """Return the oldest biopsy that has these columns now, and these slides."""
    holders = select(slides.c.biopsy_id).where(slides.c.sha256 == sent[0].sha256)
    query = select(biopsies.c.id).filter_by(**columns).order_by(biopsies.c.created_at)
    wanted = [(slide.sha256, slide.mpp, slide.region_wkb) for slide in sent]
    for biopsy_id in connection.scalars(query.where(biopsies.c.id.in_(holders))).all():
        stored = stored_slides(connection, biopsy_id)
        if [(slide.sha256, slide.mpp, slide.region_wkb) for slide in stored] == wanted:
            return find_biopsy(connection, caller, biopsy_id)
    return None
