"""The tasks of an analysis. Each function does the work, and returns what records it."""

import contextlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pathotyper.analysis import Task
from pathotyper.analysis.cells import Nuclei
from pathotyper.analysis.parts import read_report
from pathotyper.analysis.plan import plan_copy, plan_surveys
from pathotyper.analysis.scheduler import settled_tasks
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.core.store import Store
from pathotyper.errors import ObjectMissing, StoreUnavailable
from pathotyper.local.results import REPORT_FILE
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.progress import (
    Order,
    complete_plan,
    complete_report,
    complete_step,
    kept_files,
)
from pathotyper.server.biopsies.tallies import readings
from pathotyper.server.biopsies.versions import Draft
from pathotyper.server.db import Conflict, Records
from pathotyper.server.db.layout import report_folder
from pathotyper.server.db.version_files import StoredFile, hash_object
from pathotyper.server.tasks.leases import Lease
from pathotyper.server.tasks.queues import TaskKind, named_task
from pathotyper.server.worker import metrics
from pathotyper.server.worker.pool import Slot
from pathotyper.server.worker.resources import TaskResources
from pathotyper.stages.reporting.summary import result_columns

Settle = Callable[[], None]
"""One transaction. It is repeated while the database is away, and the work is not."""

_log = logging.getLogger(__name__)


def do_step(records: Records, resources: TaskResources, lease: Lease, slot: Slot) -> Settle:
    assert lease.analysis_id is not None
    order = resources.order(lease.analysis_id)
    if lease.kind == TaskKind.PLAN:
        return _plan(records, resources, lease, order)
    if order.analysis.original is None:
        _require_same_method(order, Step(lease.kind))
    if lease.kind == Step.REPORT:
        return _report(records, resources, lease, order, slot)
    task = named_task(lease.name)
    plan = plan_surveys(order.analysis) if task.step is Step.SURVEY else resources.plan(order.id)
    with resources.workspace(order, task) as workspace:
        if task.step in SLIDE_STEPS:
            slot.slide_of, slot.reading_since = order.biopsy_id, time.monotonic()
        slot.process.run(task, workspace)
    if task.step is Step.DETECT and slot.device is None:
        slot.device = workspace.load(Nuclei, task.slide, task.block).device
        metrics.DEVICE.labels(slot.device).set(1)

    def settle() -> None:
        complete_step(records, lease, order, plan)
        # Not before the commit, or a second try would find no pixels. Tidying makes up for a miss.
        if task.step is Step.MEASURE:
            with contextlib.suppress(StoreUnavailable):
                workspace.release_scratch(task.slide, task.block)

    return settle


def _require_same_method(order: Order, step: Step) -> None:
    """Refuse to go on with another release's work. A report may rest on any release's cells."""
    changed = order.pin.changed_steps
    if step in changed or (changed and step is not Step.REPORT):
        raise Conflict(
            "The analysis began under a release with other versions of these steps: "
            f"{', '.join(changed)}. Re-analyse the biopsy once the study has accepted this release."
        )


def _plan(records: Records, resources: TaskResources, lease: Lease, order: Order) -> Settle:
    if order.analysis.original:
        return lambda: complete_plan(records, lease, order, plan_copy(), set())
    is_stored, plan = resources.objects(order).stored_now(), plan_surveys(order.analysis)
    if all(map(is_stored, plan.needs)):
        plan = resources.plan(order.id)
    return lambda: complete_plan(records, lease, order, plan, settled_tasks(plan, is_stored))


def _report(
    records: Records, resources: TaskResources, lease: Lease, order: Order, slot: Slot
) -> Settle:
    analyses = [each for each in (order.signed_copy, order.analysis) if each]
    made = [_draft(records, resources, lease, order._replace(analysis=a), slot) for a in analyses]
    drafts, report = [draft for draft, _ in made], made[-1][1]

    def settle() -> None:
        complete_report(records, lease, order, drafts, list(readings(report)))
        if order.analysis.original is None:
            metrics.CELLS.inc(report["cells"]["total"])
            metrics.TISSUE.inc(sum(s["tissue_area_mm2"] for s in report["provenance"]["slides"]))
        _log.info("The report is ready.", extra={"version": order.analysis.version})

    return settle


def _draft(
    records: Records, resources: TaskResources, lease: Lease, order: Order, slot: Slot
) -> tuple[Draft, dict[str, Any]]:
    """Write one version's files, and return them with the content of its report."""
    task, folder = Task(Step.REPORT), report_folder(order.id, lease.lease, order.analysis.version)
    with resources.workspace(order, task) as workspace:
        slot.process.run(task, replace(workspace, report_folder=folder))
    store, earlier = workspace.store, kept_files(records, order.biopsy_id) or set()
    files = {
        name: _shared(store, hash_object(store, f"{folder}/{name}"), earlier)
        for name in store.within(folder).keys()  # noqa: SIM118
    }
    report = json.loads(store.read(files[REPORT_FILE].key))
    return Draft(order.analysis, files, result_columns(read_report(report))), report


def _shared(store: Store, file: StoredFile, earlier: set[StoredFile]) -> StoredFile:
    """Return an earlier version's file if it is the same. Tidying then removes the new one."""
    for other in earlier:
        with contextlib.suppress(ObjectMissing):
            if other.sha256 == file.sha256 and other.is_intact(store):
                return other
    return file
