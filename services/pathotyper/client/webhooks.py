"""Checking that a webhook came from the server, as the Standard Webhooks specification says."""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from typing import Any

from pathotyper.errors import InputRejected

_TOLERANCE_SECONDS = 300


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """The event, or `InputRejected`. `body` must be the very bytes that came.

    An event may come twice, with the same `webhook-id`.
    """
    given = {name.lower(): value for name, value in headers.items()}
    message_id, timestamp, signatures = (
        given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
    )
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    if not any(hmac.compare_digest(expected, one) for one in signatures.encode().split()):
        raise InputRejected("The webhook's signature does not match.")
    if abs(time.time() - int(timestamp)) > _TOLERANCE_SECONDS:
        raise InputRejected("The webhook is not fresh. It may be a replay, or a clock is wrong.")
    return dict(json.loads(body))
