"""What a task's failure leads to."""

import random
from typing import Literal

from pathotyper.errors import (
    DatabaseUnavailable,
    DeviceUnavailable,
    InputRejected,
    PathotyperError,
    StoreUnavailable,
    TaskCrashed,
)
from pathotyper.records import Conflict, Records
from pathotyper.records.columns import now
from pathotyper.records.leases import Lease, fail, postpone
from pathotyper.settings import ServiceSettings

TRIES = 3
_LONGEST_WAIT_SECONDS = 30
_FINAL = (InputRejected, Conflict, DeviceUnavailable, TaskCrashed)


def back_off(settings: ServiceSettings, earlier: int, longest_seconds: float) -> float:
    """The wait after `earlier` waits. It varies, so that tasks do not all return at once."""
    doubled = settings.retry_seconds * 2.0 ** min(earlier, 30)
    return min(doubled, longest_seconds) * random.uniform(0.8, 1)


def settle_failure(
    records: Records, lease: Lease, error: PathotyperError
) -> Literal["retried", "failed"]:
    """Put the task off, or fail its analysis. A chore is never given up: it removes pixels.

    An outage is limited by time and uses no tries. A full disk is an outage that does not end.
    """
    settings = records.settings
    counts: dict[str, object]
    if isinstance(error, StoreUnavailable | DatabaseUnavailable):
        since = lease.outage_since or now()
        exhausted = since < now(-settings.outage_seconds)
        counts = {"outages": lease.outages + 1, "outage_since": since}
    else:
        exhausted = isinstance(error, _FINAL) or lease.failures + 1 >= TRIES
        counts = {"failures": lease.failures + 1}
    if exhausted and lease.analysis_id is not None:
        fail(records, lease, str(error))
        return "failed"
    wait = back_off(settings, lease.failures + lease.outages, _LONGEST_WAIT_SECONDS)
    with records.writing() as transaction:
        postpone(transaction, lease, wait, **counts)
    return "retried"
