"""What a route works with: the application's parts, and who is asking."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from flask import current_app, g
from prometheus_client import Metric

from pathotyper.server.api.decoder_pool import DecoderPool
from pathotyper.server.api.limits import ConcurrencyLimit, RateLimit
from pathotyper.server.api.provider import Provider
from pathotyper.server.api.readiness import Probe
from pathotyper.server.db import Caller, Records


@dataclass(frozen=True)
class AppState:
    records: Records
    upload_decoders: DecoderPool
    decoders: DecoderPool
    """For the viewer, so that no tile waits for an upload."""
    rate: RateLimit
    requests: ConcurrencyLimit
    uploads: ConcurrencyLimit
    probes: dict[str, Probe[None]]
    backlog: Probe[list[Metric]]
    check_alive: Callable[[], None]
    provider: Provider | None


def app_state() -> AppState:
    found: AppState = current_app.extensions["pathotyper"]
    return found


def upload_slot() -> AbstractContextManager[None]:
    """Hold one of the caller's share of the uploads in progress."""
    return app_state().uploads.slot(g.caller.study, g.caller.key_id)


def records_and_caller() -> tuple[Records, Caller]:
    """Return the records and the caller, which are the first two arguments of most operations."""
    return app_state().records, g.caller
