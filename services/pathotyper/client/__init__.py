"""A client of the REST API."""

from pathotyper.client.calls import Client
from pathotyper.client.packing import Slide
from pathotyper.client.responses import Biopsy, Read, Version
from pathotyper.client.transport import ApiError, ServerUnreachable
from pathotyper.client.webhooks import verify_webhook

__all__ = [
    "ApiError",
    "Biopsy",
    "Client",
    "Read",
    "ServerUnreachable",
    "Slide",
    "Version",
    "verify_webhook",
]
