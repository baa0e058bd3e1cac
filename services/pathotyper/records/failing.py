"""Giving a task up."""

from pathotyper.records.analyses import fail_analysis
from pathotyper.records.context import Records
from pathotyper.records.leases import Lease, settling
from pathotyper.records.queues import JOBS
from pathotyper.records.teaching.jobs import fail_job


def fail(records: Records, lease: Lease, error: str) -> None:
    """End the job or the analysis that the task belongs to."""
    # It may quote a library, and PostgreSQL stores no NUL or lone surrogate.
    error = "".join(filter(str.isprintable, error))
    if lease.kind in JOBS:
        fail_job(records, lease, error)
    else:
        with settling(records, lease) as (transaction, biopsy):
            fail_analysis(transaction, biopsy, error)
