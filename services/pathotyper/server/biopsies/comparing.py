"""Analysing a sample of a study under another pin or release, without storing anything."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Row

from pathotyper.analysis import Analysis, Workspace
from pathotyper.analysis.protocol import Protocol
from pathotyper.analysis.report import report_content
from pathotyper.analysis.storage import REPORT_PREFIX
from pathotyper.core.store import FolderStore
from pathotyper.errors import InputRejected, PathotyperError
from pathotyper.local.results import REPORT_FILE
from pathotyper.local.run import Run
from pathotyper.local.runner import run_analyses
from pathotyper.server.biopsies.analyses import latest_successes
from pathotyper.server.biopsies.slide_copies import copy_slide
from pathotyper.server.db.biopsies import own_panel, stored_slides
from pathotyper.server.db.context import Records
from pathotyper.server.db.layout import biopsy_folder
from pathotyper.server.db.tables import IN_USE, biopsies
from pathotyper.server.db.version_files import VersionFiles, files_by_version


class MethodResult(NamedTuple):
    """What one method makes of a biopsy."""

    call: str
    """The pathotype or, for an assay without one, `evaluable` or `not_evaluable`."""
    plasma_percent: float | None
    cells: int


class BeforeAndAfter(NamedTuple):
    biopsy_id: str
    subject: str | None
    visit: str | None
    before: MethodResult | None
    after: MethodResult | None
    """Both are None if the biopsy could not be analysed."""
    note: str

    @property
    def changed(self) -> bool:
        return bool(self.before and self.after and self.before.call != self.after.call)


def compare_sample(
    records: Records, study: str, protocol: Protocol, size: int, workers: int | None = None
) -> Iterator[BeforeAndAfter]:
    """Yield what a re-analysis would change in each of a sample of the study's biopsies.

    The sample is as good as random, yet the same at each call, and a larger one includes it.
    """
    with records.database.reading() as connection:
        which = biopsies.c.study == study, biopsies.c.assay == protocol.assay.name, IN_USE
        rows = latest_successes(connection, *which)
    if not rows:
        raise InputRejected(f"The study has no {protocol.assay.name} report to compare with.")
    sample = sorted(rows, key=lambda row: hashlib.sha256(row.biopsy_id.encode()).digest())[:size]
    with tempfile.TemporaryDirectory(dir=records.settings.data) as scratch:
        pending: dict[Run, tuple[Row[Any], Mapping[str, Any]]] = {}
        unreadable: list[BeforeAndAfter] = []

        def runs() -> Iterator[Run]:
            for row in sample:
                try:
                    report = _latest_report(records, row.biopsy_id)
                    run = Run(_workspace(records, row, protocol, Path(scratch, row.biopsy_id)))
                except PathotyperError as error:
                    unreadable.append(_failure(row, error))
                else:
                    pending[run] = row, report
                    yield run

        for run in run_analyses(runs(), workers):
            row, report = pending.pop(run)
            yield _failure(row, run.error) if run.error else _compare(row, report, run.workspace)
            shutil.rmtree(Path(scratch, row.biopsy_id))
        yield from unreadable


def _latest_report(records: Records, biopsy_id: str) -> Mapping[str, Any]:
    with records.database.reading() as connection:
        *_, files = files_by_version(connection, biopsy_id).values()
    store = records.store.within(biopsy_folder(biopsy_id))
    return report_content(VersionFiles(store, files).read(REPORT_FILE))


def _workspace(records: Records, row: Row[Any], protocol: Protocol, folder: Path) -> Workspace:
    """Return the biopsy with its regions, exclusions and counts, under the protocol."""
    with records.database.reading() as connection:
        slides = stored_slides(connection, row.biopsy_id)
        panel = own_panel(connection, row.biopsy_id) or protocol.settings.panel
    paths, store = [], records.store.within(biopsy_folder(row.biopsy_id))
    for position, slide in enumerate(slides):
        (own := folder / str(position)).mkdir(parents=True)
        paths.append(copy_slide(store, slide, position, own))
    last = Analysis.model_validate_json(row.frozen)
    analysis = Analysis(
        biopsy=last.biopsy,
        slides=last.slides,
        assay=protocol.assay,
        bundle_hashes={kind: bundle.sha256 for kind, bundle in protocol.models.by_kind.items()},
        settings=protocol.settings.model_copy(update={"panel": panel, "pdf": False}),
        review=last.review.model_copy(update={"signature": None}),
    ).with_exclusions_apart(range(len(slides)))
    return Workspace(analysis, protocol.models, FolderStore(folder / "objects"), tuple(paths))


def _compare(row: Row[Any], old: Mapping[str, Any], workspace: Workspace) -> BeforeAndAfter:
    new = json.loads(workspace.store.read(f"{REPORT_PREFIX}/{REPORT_FILE}"))
    signature = (old["review"] or {}).get("signature") or {}
    notes = []
    if ruling := signature.get("pathotype"):
        notes.append(f"Overruled as {ruling}; these are the model's calls.")
    elif signature:
        notes.append("Signed.")
    if [report.get("plasma", {}).get("basis") for report in (old, new)] == ["count", "model"]:
        notes.append("The cells differ, so the guided count is void.")
    before, after = (_result(report, overruled=bool(ruling)) for report in (old, new))
    return BeforeAndAfter(row.biopsy_id, row.subject, row.visit, before, after, " ".join(notes))


def _result(report: Mapping[str, Any], *, overruled: bool) -> MethodResult:
    verdict = "evaluable" if report["evaluable"] else "not_evaluable"
    call = report.get("model_pathotype" if overruled else "pathotype", verdict)
    percent = report.get("plasma", {}).get("model_percent" if overruled else "percent")
    return MethodResult(call, percent, report["cells"]["total"])


def _failure(row: Row[Any], error: PathotyperError) -> BeforeAndAfter:
    return BeforeAndAfter(row.biopsy_id, row.subject, row.visit, None, None, f"Failed: {error}")
