"""What a route works with: the application's parts, and who is asking."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import current_app, g
from prometheus_client import Metric

from pathotyper.server.api.examiner import Examiner
from pathotyper.server.api.limits import Places, RateLimit
from pathotyper.server.api.readiness import Probe
from pathotyper.server.db import Caller, Records


@dataclass(frozen=True)
class Parts:
    records: Records
    examiner: Examiner
    decoders: Examiner
    """For the viewer, so that no tile waits for an upload."""
    rate: RateLimit
    requests: Places
    uploads: Places
    probes: dict[str, Probe[None]]
    backlog: Probe[list[Metric]]
    check_alive: Callable[[], None]


def parts() -> Parts:
    found: Parts = current_app.extensions["pathotyper"]
    return found


def asking() -> tuple[Records, Caller]:
    """The first two arguments of an operation on the records."""
    return parts().records, g.caller
