"""Having a server analyse many biopsies, into an output folder like that of `analyze`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from pathotyper.analysis.inputs import BiopsyRequest
from pathotyper.analysis.parts import read_report
from pathotyper.analysis.storage import REPORT_PREFIX
from pathotyper.client.calls import Client
from pathotyper.client.packing import Slide
from pathotyper.client.responses import Biopsy
from pathotyper.client.transport import ApiError
from pathotyper.errors import InputRejected, PathotyperError
from pathotyper.local.batch import Outcome, summarised
from pathotyper.local.results import ResultsFolder, reported_specimen


def submit_biopsies(
    client: Client,
    requests: Sequence[BiopsyRequest],
    out: Path,
    on_accepted: Callable[[str, str], None],
    assay: str | None = None,
    panel: Path | None = None,
) -> Iterator[Outcome]:
    """Post them all, then yield each one's outcome, and write `summary.csv`.

    A refusal stops no other biopsy, unless it is of the key. `on_accepted` gets a name and an id.
    """
    results = ResultsFolder(out, [request.name for request in requests])
    refused: list[Outcome] = []

    @contextmanager
    def alone(request: BiopsyRequest) -> Iterator[None]:
        try:
            yield
        except (ApiError, InputRejected) as error:
            if isinstance(error, ApiError) and (error.status in (401, 503) or not error.code):
                raise
            refused.append(Outcome(request, out / request.name, error=error))

    def outcomes() -> Iterator[Outcome]:
        _drop_withdrawn(client, results)
        accepted = {}
        for request in requests:
            with alone(request):
                accepted[request] = _submit(client, request, assay, panel)
                on_accepted(request.name, accepted[request])
            while refused:
                yield refused.pop()
        for request, biopsy_id in accepted.items():
            with alone(request):
                yield _collect(client, request, biopsy_id, results)
            while refused:
                yield refused.pop()

    return summarised(outcomes(), results)


def _drop_withdrawn(client: Client, results: ResultsFolder) -> None:
    """Take the biopsies that were withdrawn since an earlier call out of the summary.

    A mended manifest no longer names them, and they would be averaged with their replacements.
    """

    def reports(*biopsies: Biopsy) -> set[str]:
        return {each.report_sha256 for biopsy in biopsies for each in client.versions(biopsy.id)}

    if not (earlier := results.earlier_reports()):
        return
    withdrawn: set[str] = set()
    for biopsy in client.biopsies(withdrawn=True):
        if held := reports(biopsy).intersection(earlier.values()):
            # What was withdrawn as a second copy has the same report as the copy that stays.
            alike = client.biopsies(
                name=biopsy.name, subject=biopsy.subject, visit=biopsy.visit, withdrawn=False
            )
            withdrawn |= held - reports(*alike)
    for name, sha256 in earlier.items():
        if sha256 in withdrawn:
            results.drop_row(name)


def _submit(client: Client, request: BiopsyRequest, assay: str | None, panel: Path | None) -> str:
    slides = (Slide(slide.path, slide.mpp, slide.roi, slide.block) for slide in request.slides)
    biopsy = client.submit(*slides, assay=assay, panel=panel, **request.biopsy.model_dump())
    # An earlier call posted it. What someone has cancelled or re-analysed since is theirs.
    if biopsy.status == "failed" and biopsy.version is None and not biopsy.withdrawn_at:
        client.retry(biopsy.id)
    return biopsy.id


def _collect(
    client: Client, request: BiopsyRequest, biopsy_id: str, results: ResultsFolder
) -> Outcome:
    if (biopsy := client.wait(biopsy_id)).version is None:
        if biopsy.withdrawn_at:
            return Outcome(request, results.root / request.name, withdrawn=biopsy.withdrawn_reason)
        if biopsy.status == "succeeded":
            raise InputRejected("It is analysed, and hidden until it is signed. Submit again then.")
        raise InputRejected(biopsy.error or "The analysis was cancelled.")
    try:
        report = read_report(client.report(biopsy_id, biopsy.version))
    except (ValidationError, InputRejected):
        raise PathotyperError("The server runs another release. Install the same one.") from None
    slides = (slide.model_dump() for slide in report.provenance.slides)
    name = results.claim(request.name, reported_specimen(slides))
    if biopsy.withdrawn_at:
        return Outcome(request, results.root / name, withdrawn=biopsy.withdrawn_reason)
    try:
        client.download(biopsy_id, results.store(name).root / REPORT_PREFIX, biopsy.version)
        # The server's fields may have been corrected, and have the key's site.
        return Outcome(replace(request, biopsy=report.biopsy), results.deliver(name), report)
    except OSError as error:
        raise PathotyperError(f"Cannot write to {results.root}: {error.strerror}.") from error
    finally:
        results.discard_store(name)
