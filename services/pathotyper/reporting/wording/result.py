"""The head of the report: the call, and why."""

from typing import NamedTuple

from pathotyper.readouts.reasons import percent_text
from pathotyper.reporting.schema import Report
from pathotyper.reporting.wording.phrases import area, per_slide, several_slides, whole

RESULTS = {
    "lymphoid": "Lymphoid",
    "diffuse": "Diffuse",
    "pauci_immune": "Pauci-immune",
    "indeterminate": "Indeterminate",
    "not_evaluable": "Not evaluable",
}


class Masthead(NamedTuple):
    title: str
    product: str
    purpose: str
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


class Result(NamedTuple):
    call: str
    headlines: list[Headline]
    """The last is the result itself."""
    lead: tuple[str, ...]
    note: str | None
    criteria: list[Criterion]
    """Empty if the biopsy is not evaluable."""
    facts: dict[str, str]


def word_masthead(report: Report) -> Masthead:
    return Masthead(
        title=f"{RESULTS[report.pathotype]} · Pathotyper report",
        product="Pathotyper",
        purpose="Synovial pathotype from H&E",
        status=f"Version {report.version} · Not reviewed · Research use",
    )


def word_result(report: Report) -> Result:
    plasma, threshold = report.plasma, report.plasma.threshold_percent
    lead, note, criteria = report.reasons, None, []
    value, interval = "–", "Not estimated"
    if plasma.percent is not None and plasma.interval is not None:
        low, high = (percent_text(end, threshold) for end in plasma.interval)
        value, interval = percent_text(plasma.percent, threshold), f"95% interval {low} to {high}"
        lead, criteria = report.reasons[:1], [_plasma_check(report), _aggregate_rule(report)]
    elif report.cells.total:
        note = "The cells that were found are shown below. No call rests on them."
    provisional = "Provisional" if plasma.threshold_provisional else None
    headlines = [
        Headline("Plasma cells", value, interval),
        Headline("Threshold", f"{threshold:g}%", provisional),
        Headline("Result", RESULTS[report.pathotype], "Tissue not confirmed as synovium"),
    ]
    return Result(report.pathotype, headlines, lead, note, criteria, _facts(report))


def _plasma_check(report: Report) -> Criterion:
    plasma, cells = report.plasma, report.cells
    assert plasma.call
    assert plasma.counted_percent is not None
    counted = percent_text(plasma.counted_percent, plasma.threshold_percent)
    correction = (
        "Its measured errors alone would give as many, so the estimate is nil; that does not show "
        "that there are none."
        if plasma.counted_percent and not plasma.percent
        else "The estimate corrects that count for the classifier’s measured errors."
    )
    return Criterion(
        name="Plasma check",
        call=plasma.call,
        verdict=RESULTS[plasma.call] + ("" if plasma.decisive else ", not decisive"),
        reason=report.reasons[1],
        note=f"The classifier called {whole(cells.by_type['plasma'])} of {whole(cells.total)} "
        f"cells plasma ({counted}). {correction}",
    )


def _aggregate_rule(report: Report) -> Criterion:
    rule = report.aggregates
    assert rule.call
    assert rule.infiltrate_per_mm2 is not None
    return Criterion(
        name="Aggregate rule",
        call=rule.call,
        verdict=RESULTS[rule.call],
        reason=report.reasons[2],
        note="An aggregate’s grade is its radial cell count: 6–9 is grade 1, 10–19 grade 2, and 20 "
        f"or more grade 3. The infiltrate holds about {whole(rule.infiltrate_per_mm2)} lymphocytes "
        "and plasma cells per mm², allowing for those that detection misses.",
    )


def _facts(report: Report) -> dict[str, str]:
    facts = {name.capitalize(): value for name, value in report.biopsy if value}
    facts["Cells"] = whole(report.cells.total)
    facts[per_slide(report, "Tissue")] = f"{area(report.tissue_area_mm2)} mm²"
    facts["Distinct fragments"] = str(report.quality.distinct_fragments)
    if several_slides(report):
        facts["Slides"] = str(len(report.provenance.slides))
    return facts
