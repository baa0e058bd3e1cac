"""What a task's failure leads to."""

import random
from typing import Literal

from pathotyper.core.store import Store
from pathotyper.errors import (
    DatabaseUnavailable,
    DeviceUnavailable,
    InputRejected,
    ObjectDamaged,
    PathotyperError,
    StoreUnavailable,
    TaskCrashed,
)
from pathotyper.server.db import Conflict, Records
from pathotyper.server.db.columns import now
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.leases import Lease, postpone
from pathotyper.server.worker.failing import fail

TRIES = 3
STORE_TRIES = 7
_LONGEST_WAIT_SECONDS = 30
_FINAL = (InputRejected, Conflict, DeviceUnavailable, ObjectDamaged, TaskCrashed)


def back_off(settings: ServiceSettings, earlier: int, longest_seconds: float) -> float:
    """Return the wait after `earlier` waits. It varies, so that tasks do not all return at once."""
    doubled = settings.retry_seconds * 2.0 ** min(earlier, 30)
    return min(doubled, longest_seconds) * random.uniform(0.8, 1)


def settle_failure(
    records: Records, lease: Lease, error: PathotyperError
) -> Literal["retried", "failed"]:
    """Put the task off, or fail its analysis or job.

    An outage is limited by time, and uses no tries. A store that answers but refuses, as a full
    one does, is no outage: it gets about a minute of tries, in case it is only starting.
    """
    settings = records.settings
    counts: dict[str, object]
    from_store = isinstance(error, StoreUnavailable)
    if isinstance(error, DatabaseUnavailable) or (from_store and not _answers(records.store)):
        since = lease.outage_since or now()
        exhausted = since < now(-settings.outage_seconds)
        counts = {"outages": lease.outages + 1, "outage_since": since}
    else:
        tries = 1 if isinstance(error, _FINAL) else STORE_TRIES if from_store else TRIES
        exhausted = lease.failures + 1 >= tries
        counts = {"failures": lease.failures + 1}
    if exhausted and not lease.is_chore:
        fail(records, lease, str(error))
        return "failed"
    wait = back_off(settings, lease.failures + lease.outages, _LONGEST_WAIT_SECONDS)
    with records.writing() as transaction:
        postpone(transaction, lease, wait, **counts)
    return "retried"


def _answers(store: Store) -> bool:
    try:
        store.check()
    except StoreUnavailable:
        return False
    return True
