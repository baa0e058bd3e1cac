"""The tasks of a site's model. Each runs in a process, so that it can be stopped at any moment."""

import contextlib
import time
from functools import partial

from pathotyper.errors import DatabaseUnavailable
from pathotyper.server.biopsies.slide_copies import disk_cache
from pathotyper.server.db import Records
from pathotyper.server.labelling import run_job
from pathotyper.server.labelling.records.jobs import begin_job, finishing, report_progress
from pathotyper.server.labelling.records.publications import (
    add_publication,
    next_publication_number,
)
from pathotyper.server.labelling.records.round_results import keep_map, keep_round
from pathotyper.server.tasks.leases import Lease
from pathotyper.server.tasks.queues import TaskKind
from pathotyper.server.worker.pool import Slot
from pathotyper.server.worker.steps import Settle
from pathotyper.stages.process import Progress

_PROGRESS_SECONDS = 0.5


def do_job(records: Records, lease: Lease, slot: Slot) -> Settle:
    inputs, kind = begin_job(records, lease), TaskKind(lease.kind)
    model, version = inputs.model, next_publication_number(records, lease.name)
    needs = (
        (version, records.store) if kind is TaskKind.PUBLISH else (disk_cache(records.settings),)
    )
    work = partial(run_job, kind.value, inputs, *needs)
    result = slot.process.call(kind, work, _progress(records, lease))
    if kind is not TaskKind.ROUND:
        slot.close()  # it holds hundreds of MB, and only a round cannot wait for a new one

    def settle() -> None:
        with finishing(records, lease, inputs) as (connection, actor):
            match kind:
                case TaskKind.ROUND:
                    keep_round(connection, model, *result)
                case TaskKind.MAP:
                    keep_map(connection, model, result)
                case _:
                    add_publication(connection, model, actor, version, *result)

    return settle


def _progress(records: Records, lease: Lease) -> Progress:
    last, last_stage = time.monotonic(), None

    def report(stage: str, share_done: float) -> None:
        nonlocal last, last_stage
        if stage != last_stage or time.monotonic() - last > _PROGRESS_SECONDS:
            with contextlib.suppress(DatabaseUnavailable):  # no reason to lose the work
                report_progress(records, lease, stage, share_done)
            last, last_stage = time.monotonic(), stage

    return report
