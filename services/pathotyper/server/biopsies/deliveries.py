"""Webhooks that are owed, and how they fared. A worker sends them."""

import json
import uuid
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, insert, select, update
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy, lock_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.tables import biopsies, deliveries, studies
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.queues import TaskKind, add_chore

Event = Literal[
    "report.created",
    "report.signed",
    "report.overruled",
    "biopsy.failed",
    "biopsy.withdrawn",
    "biopsy.reinstated",
]
DeliveryStatus = Literal["pending", "delivered", "abandoned"]

_PORTS = {"http": 80, "https": 443}
MAX_URL = 2000


class Delivery(Record):
    id: str
    event: Event
    status: DeliveryStatus
    attempts: int
    error: str | None
    created_at: datetime


class WebhookMessage(NamedTuple):
    id: str
    url: str
    secret: str
    body: str


def check_callback(url: str, settings: ServiceSettings) -> None:
    """Raise `InputRejected` unless the operator allows the URL's host.

    The parser is that of the library that sends, so the two cannot disagree about the host.
    """
    try:
        parts = parse_url(url) if url.isprintable() and len(url) <= MAX_URL else None
    except LocationParseError:
        parts = None
    if parts is None or parts.scheme not in _PORTS or not parts.host or parts.auth is not None:
        raise InputRejected("The callback_url must be an http or https URL with no user name.")
    names = {parts.host, f"{parts.host}:{parts.port or _PORTS[parts.scheme]}"}
    if names.isdisjoint(settings.webhook_hosts):
        raise InputRejected(
            "The callback_url's host is not allowed. "
            "The operator can add it to PATHOTYPER_WEBHOOK_HOSTS."
        )


def announce(transaction: Transaction, biopsy: BiopsyState, event: Event, **data: object) -> None:
    """Queue a webhook for the event, if the biopsy has a callback URL."""
    # Read again, since whoever caused the event may not see the callback.
    whole = lock_biopsy(transaction.connection, biopsy.id)
    if whole is None or whole.callback_url is None:
        return
    data = {"id": biopsy.id, "biopsy": biopsy.fields.model_dump(), **data}
    body = {"type": event, "timestamp": now().isoformat(), "data": data}
    delivery_id = f"msg_{uuid.uuid4().hex}"
    row = {"id": delivery_id, "biopsy_id": biopsy.id, "event": event, "status": "pending"}
    transaction.connection.execute(insert(deliveries), row | {"body": json.dumps(body)})
    add_chore(transaction, TaskKind.WEBHOOK, biopsy.id, delivery_id)


def hides_from_callback(connection: Connection, biopsy_id: str) -> bool:
    """Return whether the biopsy's callback is that of a site which sees only signed results."""
    query = select(studies.c.hides_unsigned).join(biopsies)
    query = query.where(biopsies.c.id == biopsy_id, biopsies.c.callback_site.is_not(None))
    return bool(connection.scalar(query))


def list_deliveries(records: Records, caller: Caller, biopsy_id: str) -> list[Delivery]:
    """Return how a biopsy's webhooks fared, or nothing if the callback is not the caller's."""
    columns = (deliveries.c[name] for name in Delivery.model_fields)
    query = select(*columns).where(deliveries.c.biopsy_id == biopsy_id)
    with records.database.reading() as connection:
        find_biopsy(connection, caller, biopsy_id)
        owner = connection.scalar(select(biopsies.c.callback_site).filter_by(id=biopsy_id))
        if not caller.sees_callback(owner):
            return []
        rows = connection.execute(query.order_by(deliveries.c.created_at))
        return [Delivery(**row._asdict()) for row in rows]


def pending_message(records: Records, delivery_id: str) -> WebhookMessage | None:
    query = (
        select(
            deliveries.c.id, biopsies.c.callback_url, studies.c.webhook_secret, deliveries.c.body
        )
        .select_from(deliveries.join(biopsies).join(studies))
        .where(deliveries.c.id == delivery_id, deliveries.c.status == "pending")
    )
    with records.database.reading() as connection:
        row = connection.execute(query).first()
    return None if row is None else WebhookMessage(*row)


def note_attempt(
    transaction: Transaction, delivery_id: str, status: DeliveryStatus, error: str | None
) -> None:
    values = {"status": status, "error": error, "attempts": deliveries.c.attempts + 1}
    which = deliveries.c.id == delivery_id
    transaction.connection.execute(update(deliveries).where(which).values(values))
