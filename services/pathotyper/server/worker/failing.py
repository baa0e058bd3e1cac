"""Giving a task up."""

from pathotyper.server.biopsies.analyses import fail_analysis
from pathotyper.server.db.context import Records
from pathotyper.server.db.text import for_rest
from pathotyper.server.labelling.records.jobs import fail_job
from pathotyper.server.tasks.leases import Lease, settling
from pathotyper.server.tasks.queues import JOBS


def fail(records: Records, lease: Lease, error: str) -> None:
    """End the job or the analysis that the task belongs to."""
    # It may quote a library, and PostgreSQL stores no NUL or lone surrogate.
    error = "".join(filter(str.isprintable, for_rest(error)))
    if lease.kind in JOBS:
        fail_job(records, lease, error)
    else:
        with settling(records, lease) as (transaction, biopsy):
            fail_analysis(transaction, biopsy, error)
