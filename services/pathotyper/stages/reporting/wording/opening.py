"""The head of the report: the result, and why."""

from collections.abc import Sequence
from typing import NamedTuple

from pathotyper.analysis.analysis import Filing
from pathotyper.analysis.next_step import next_step
from pathotyper.analysis.report import Report
from pathotyper.stages.reporting.wording.phrases import area, per_slide, several_slides, whole
from pathotyper.stages.reporting.wording.review import word_status

_LONGEST_PART = 40
"""Of a name at the foot of a page. The first page has it whole."""


class Masthead(NamedTuple):
    title: str
    product: str
    purpose: str
    biopsy: str
    """Its name, for every page."""
    status: str


class Headline(NamedTuple):
    name: str
    value: str
    note: str | None


class Criterion(NamedTuple):
    name: str
    call: str
    verdict: str
    reason: str
    note: str


class Opening(NamedTuple):
    headlines: Sequence[Headline]
    """The last is the result itself."""
    lead: Sequence[str] = ()
    note: str | None = None
    call: str = "call"
    """It chooses the result's colour."""
    criteria: Sequence[Criterion] = ()
    support: str | None = None
    """How sure the result is, if the report has no doubt."""


def word_masthead(report: Report, opening: Opening, filing: Filing | None) -> Masthead:
    assay, biopsy = report.provenance.assay, _name(report, filing)
    return Masthead(
        title=f"{biopsy} · {opening.headlines[-1].value} · Pathotyper report",
        product="Pathotyper",
        purpose=assay.title or assay.name,
        biopsy=biopsy,
        status=f"Version {report.version} · {word_status(report)} · Research use",
    )


def _name(report: Report, filing: Filing | None) -> str:
    """Name the biopsy as the workbench does or, with no id, by its first slide's hash."""
    biopsy, biopsy_id = report.biopsy, filing.biopsy_id if filing else None
    code = (
        f"Biopsy {biopsy_id[:8]}"
        if biopsy_id
        else f"Slide {report.provenance.slides[0].sha256[:8]}"
    )
    parts = filter(None, (biopsy.subject or biopsy.name or code, biopsy.visit))
    return " · ".join(part[:_LONGEST_PART] + "…" * (len(part) > _LONGEST_PART) for part in parts)


def word_identity(report: Report, filing: Filing | None) -> dict[str, str]:
    """Say whose biopsy this is, and where and when it was analysed."""
    labels = {"name": "Biopsy"}  # "Name" would read as the patient's
    facts = {"Study": filing.study if filing else None, "Subject": "Not given"}
    facts |= {labels.get(name, name.capitalize()): value for name, value in report.biopsy if value}
    if filing:
        facts |= {"Biopsy id": filing.biopsy_id, "Analysed": filing.analysed_on.isoformat()}
    return {label: value for label, value in facts.items() if value}


def word_opening(report: Report) -> Opening:
    """Word the opening of a report whose read-outs give none."""
    if not report.evaluable:
        note = (
            "What was found is shown below. No result rests on it." if report.cells.total else None
        )
        return Opening([Headline("Result", "Not evaluable", None)], report.reasons, note)
    headlines = [Headline(per_slide(report, "Area"), f"{area(report.tissue_area_mm2)} mm²", None)]
    if report.cells.by_type:
        headlines.append(Headline("Cells", whole(report.cells.total), None))
    return Opening(headlines)


def word_advice(report: Report, opening: Opening) -> dict[str, str]:
    """Say how sure the result is and what to do next, each under its heading."""
    sureness = report.doubt or opening.support
    return ({"How sure": sureness} if sureness else {}) | {"Next step": next_step(report)}


def word_facts(report: Report) -> dict[str, str]:
    facts = {}
    if report.cells.by_type:
        facts["Cells"] = whole(report.cells.total)
    facts[per_slide(report, "Tissue")] = f"{area(report.tissue_area_mm2)} mm²"
    facts["Distinct fragments"] = str(report.quality.distinct_fragments)
    if several_slides(report):
        facts["Slides"] = str(len(report.provenance.slides))
    if blocks := report.provenance.blocks:
        facts["Blocks" if len(blocks) > 1 else "Block"] = ", ".join(blocks)
    return facts
