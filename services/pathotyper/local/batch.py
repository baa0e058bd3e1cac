"""Analysing many biopsies into one output folder."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from pathotyper.analysis.inputs import BiopsyRequest
from pathotyper.analysis.parts import read_report
from pathotyper.analysis.protocol import BadSlideInput, Protocol
from pathotyper.analysis.report import Report
from pathotyper.errors import PathotyperError
from pathotyper.local.results import REPORT_FILE, ResultsFolder
from pathotyper.local.run import Run
from pathotyper.local.runner import run_analyses
from pathotyper.models.assays import Step
from pathotyper.stages.reporting.summary import summary_row


@dataclass(frozen=True)
class Outcome:
    """How one biopsy ended: with a report in `folder`, or with an error."""

    request: BiopsyRequest
    folder: Path
    report: Report | None = None
    error: PathotyperError | None = None
    slide_at_fault: int | None = None
    withdrawn: str | None = None
    """Why it was withdrawn on the server. It then has no report and no error."""
    same_scan_as: str | None = None
    """The other biopsies in the folder, so far, that were given one of its files."""

    @property
    def message(self) -> str | None:
        """Return the error, after the names of the files that it concerns."""
        slides = self.request.slides
        blamed = slides if self.slide_at_fault is None else [slides[self.slide_at_fault]]
        names = ", ".join(slide.path.name for slide in blamed)
        return None if self.error is None else f"{names}: {self.error}"


def analyze_biopsies(
    requests: Sequence[BiopsyRequest],
    protocol: Protocol,
    out: Path,
    workers: int | None = None,
    on_progress: Callable[[str, float], None] = lambda name, share_done: None,
) -> Iterator[Outcome]:
    """Yield each biopsy's outcome as it ends, and write `summary.csv`. A failure stops no other."""
    results = ResultsFolder(out, [request.name for request in requests])
    named: dict[Run, tuple[BiopsyRequest, str]] = {}
    settled: deque[Outcome] = deque()

    def runs() -> Iterator[Run]:
        for request in requests:
            try:
                analysis = protocol.freeze(request)
            except PathotyperError as error:
                slide = error.slide if isinstance(error, BadSlideInput) else None
                settled.append(Outcome(request, out / request.name, None, error, slide))
                continue
            specimen = [(s.sha256, shapely.from_wkb(s.region_wkb)) for s in analysis.slides]
            name = results.claim(request.name, specimen)
            if results.was_finished(name, analysis):
                settled.append(_reported(request, results.root / name))
                continue
            run = Run(protocol.workspace(request, analysis, results.store(name)))
            named[run] = request, name
            yield run

    def outcomes() -> Iterator[Outcome]:
        for run in run_analyses(
            runs(), workers, lambda run: on_progress(named[run][1], run.share_done)
        ):
            yield _conclude(run, *named.pop(run), results)
            while settled:
                yield settled.popleft()
        yield from settled
        results.forget_finished()

    yield from summarised(outcomes(), results, protocol.assay.readouts)


def summarised(
    outcomes: Iterator[Outcome],
    results: ResultsFolder,
    readouts: Sequence[str] = (),
) -> Iterator[Outcome]:
    """Pass the outcomes on, and write `summary.csv` for those that came, in the requests' order."""
    try:
        for outcome in outcomes:
            files = [slide.path.name for slide in outcome.request.slides]
            row = summary_row(outcome.folder.name, files, outcome.report, outcome.message, readouts)
            if outcome.withdrawn:
                row |= {"status": "withdrawn", "reasons": outcome.withdrawn}
            results.add_row(outcome.request.name, row | outcome.request.biopsy.model_dump())
            yield replace(outcome, same_scan_as=results.scans.same_scan_as(outcome.folder.name))
    finally:
        results.close()


def _conclude(run: Run, request: BiopsyRequest, name: str, results: ResultsFolder) -> Outcome:
    if run.failed_task is not None:
        results.discard_store(name)
        slide = None if run.failed_task.step is Step.REPORT else run.failed_task.slide
        return Outcome(request, results.root / name, error=run.error, slide_at_fault=slide)
    folder = results.deliver(name)
    results.discard_store(name)
    results.note_finished(name, run.workspace.analysis)
    return _reported(request, folder)


def _reported(request: BiopsyRequest, folder: Path) -> Outcome:
    return Outcome(request, folder, read_report(json.loads((folder / REPORT_FILE).read_bytes())))
