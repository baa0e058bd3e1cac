"""Checking that a webhook came from the server."""

from collections.abc import Mapping
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from pathotyper.errors import InputRejected


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """Check a webhook's signature and return its event, or raise `InputRejected`.

    `body` must be the very bytes that came. An event may come twice, with the same `webhook-id`.
    """
    try:
        return dict(Webhook(secret).verify(body, dict(headers)))
    except WebhookVerificationError as error:
        raise InputRejected(f"The webhook may be forged or replayed: {error}.") from None
