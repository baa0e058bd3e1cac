"""Sending webhooks, signed as the Standard Webhooks specification says."""

import logging

import urllib3
from standardwebhooks import Webhook

from pathotyper.core.proxies import pool_for
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.deliveries import (
    DeliveryStatus,
    WebhookMessage,
    check_callback,
    note_attempt,
    pending_message,
)
from pathotyper.server.db import Records
from pathotyper.server.db.columns import now
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.leases import Lease, finish_chore, postpone
from pathotyper.server.worker import metrics
from pathotyper.server.worker.retries import back_off
from pathotyper.server.worker.steps import Settle

MAX_ATTEMPTS = 36
_LONGEST_WAIT_SECONDS = 3600
_TIMEOUT = urllib3.Timeout(connect=5, read=15)

_log = logging.getLogger(__name__)


def deliver(records: Records, lease: Lease) -> Settle:
    message = pending_message(records, lease.name)
    error = None if message is None else _post(message, records.settings)
    again = error is not None and lease.failures + 1 < MAX_ATTEMPTS
    status: DeliveryStatus = "pending" if again else "abandoned" if error else "delivered"

    def settle() -> None:
        with records.writing() as transaction:
            if again:
                wait = back_off(records.settings, lease.failures, _LONGEST_WAIT_SECONDS)
                postpone(transaction, lease, wait, failures=lease.failures + 1)
            else:
                finish_chore(transaction, lease)
            note_attempt(transaction, lease.name, status, error)
        if message is not None:
            metrics.WEBHOOKS.labels(status).inc()
        if error is not None:
            _log.warning("A webhook was not delivered. %s", error, extra={"status": status})

    return settle


def _post(message: WebhookMessage, settings: ServiceSettings) -> str | None:
    """What went wrong, if anything. It never quotes the URL, which may hold a token."""
    sent_at = now()
    headers = {
        "content-type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(message.secret).sign(message.id, sent_at, message.body),
    }
    try:
        check_callback(message.url, settings)
        with pool_for(message.url, retries=False, timeout=_TIMEOUT) as pool:
            response = pool.request(
                "POST",
                message.url,
                body=message.body.encode(),
                headers=headers,
                redirect=False,
                preload_content=False,
            )
            response.close()
    except InputRejected as refusal:
        return str(refusal)
    except urllib3.exceptions.HTTPError as failure:
        return f"The receiver could not be reached ({type(failure).__name__})."
    return None if 200 <= response.status < 300 else f"The receiver answered {response.status}."
