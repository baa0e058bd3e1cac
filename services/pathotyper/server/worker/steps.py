"""The tasks of an analysis. Each function does the work, and returns what records it."""

import contextlib
import hashlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from pathotyper.analysis import Task
from pathotyper.analysis.cells import Nuclei
from pathotyper.analysis.parts import read_report
from pathotyper.analysis.plan import plan_surveys
from pathotyper.analysis.scheduler import settled_tasks
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.errors import StoreUnavailable
from pathotyper.local.results import REPORT_FILE
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.progress import Order, complete_plan, complete_report, complete_step
from pathotyper.server.biopsies.tallies import readings
from pathotyper.server.biopsies.versions import Draft
from pathotyper.server.db import Conflict, Records
from pathotyper.server.db.layout import report_folder
from pathotyper.server.tasks.leases import Lease
from pathotyper.server.tasks.queues import Errand, named_task
from pathotyper.server.worker import metrics
from pathotyper.server.worker.materials import Materials
from pathotyper.server.worker.pool import Slot
from pathotyper.stages.reporting.summary import result_columns

Settle = Callable[[], None]
"""One transaction. It is repeated while the database is away, and the work is not."""

_log = logging.getLogger(__name__)


def do_step(records: Records, materials: Materials, lease: Lease, slot: Slot) -> Settle:
    assert lease.analysis_id is not None
    order = materials.order(lease.analysis_id)
    if lease.kind == Errand.PLAN:
        return _plan(records, materials, lease, order)
    _require_same_method(order, Step(lease.kind))
    if lease.kind == Step.REPORT:
        return _report(records, materials, lease, order, slot)
    task = named_task(lease.name)
    plan = plan_surveys(order.analysis) if task.step is Step.SURVEY else materials.plan(order.id)
    with materials.workspace(order, task) as workspace:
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


def _plan(records: Records, materials: Materials, lease: Lease, order: Order) -> Settle:
    is_stored, plan = materials.objects(order).stored_now(), plan_surveys(order.analysis)
    if all(map(is_stored, plan.needs)):
        plan = materials.plan(order.id)
    return lambda: complete_plan(records, lease, order, plan, settled_tasks(plan, is_stored))


def _report(
    records: Records, materials: Materials, lease: Lease, order: Order, slot: Slot
) -> Settle:
    task, folder = Task(Step.REPORT), report_folder(order.id, lease.lease)
    with materials.workspace(order, task) as workspace:
        slot.process.run(task, replace(workspace, report_folder=folder))
    written = workspace.store.within(folder)
    text = written.read(REPORT_FILE)
    report = json.loads(text)
    draft = Draft(
        version=report["version"],
        supersedes=report["supersedes"],
        pathotype=report.get("pathotype"),
        folder=folder,
        files={name: written.size(name) for name in sorted(written.keys())},
        report_sha256=hashlib.sha256(text).hexdigest(),
        summary=result_columns(read_report(report)),
        evaluable=report["evaluable"],
        plasma_percent=report.get("plasma", {}).get("percent"),
        synovium_confirmed=report.get("synovium_confirmed"),
    )

    def settle() -> None:
        complete_report(records, lease, order, draft, list(readings(report)))
        metrics.CELLS.inc(report["cells"]["total"])
        metrics.TISSUE.inc(sum(s["tissue_area_mm2"] for s in report["provenance"]["slides"]))
        _log.info("The report is ready.", extra={"version": draft.version})

    return settle
