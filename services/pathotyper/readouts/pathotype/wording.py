"""The call and why it was made, and the words of the gallery."""

from collections.abc import Sequence

from pathotyper.readouts.pathotype.form import PathotypeReport
from pathotyper.readouts.pathotype.reasons import percent_text
from pathotyper.stages.reporting.figures.gallery import PORTRAIT_UM, Portrait
from pathotyper.stages.reporting.palette import cell_colours
from pathotyper.stages.reporting.wording.opening import Criterion, Headline, Opening
from pathotyper.stages.reporting.wording.phrases import whole
from pathotyper.stages.reporting.wording.pictures import GallerySection

RESULTS = {
    "lymphoid": "Lymphoid",
    "diffuse": "Diffuse",
    "pauci_immune": "Pauci-immune",
    "indeterminate": "Indeterminate",
    "not_evaluable": "Not evaluable",
}


def word_result(report: PathotypeReport) -> Opening:
    plasma, threshold = report.plasma, report.plasma.threshold_percent
    lead, note, criteria = report.reasons, None, []
    value, interval = "–", "Not estimated"
    if plasma.percent is not None and plasma.interval is not None:
        low, high = (percent_text(end, threshold) for end in plasma.interval)
        value, interval = percent_text(plasma.percent, threshold), f"95% interval {low} to {high}"
        lead, criteria = report.reasons[:1], [_plasma_check(report), _aggregate_rule(report)]
    elif report.cells.total:
        note = "The cells that were found are shown below. No check rests on them."
    standing = "Provisional" if plasma.threshold_provisional else None
    if plasma.calibration:
        standing = f"Calibrated on {whole(plasma.calibration.subjects)} subjects"
    tissue = f"Tissue {'' if report.synovium_confirmed else 'not '}confirmed as synovium"
    headlines = [
        Headline(
            "Plasma cells" + (", counted" if plasma.basis == "count" else ""), value, interval
        ),
        Headline("Threshold", f"{threshold:g}%", standing),
        Headline("Result", RESULTS[report.pathotype], tissue),
    ]
    return Opening(headlines, lead, note, report.pathotype, criteria)


def _plasma_check(report: PathotypeReport) -> Criterion:
    plasma = report.plasma
    assert plasma.call
    return Criterion(
        name="Plasma check",
        call=plasma.call,
        verdict=RESULTS[plasma.call] + ("" if plasma.decisive else ", not decisive"),
        reason=report.reasons[1],
        note=_count_note(report) if plasma.basis == "count" else _classifier_note(report),
    )


def _classifier_note(report: PathotypeReport) -> str:
    plasma, cells = report.plasma, report.cells
    assert plasma.counted_percent is not None
    counted = percent_text(plasma.counted_percent, plasma.threshold_percent)
    return (
        f"The classifier called {whole(cells.by_type['plasma'])} of {whole(cells.total)} "
        f"cells plasma ({counted}). The estimate weighs how sure each call was, and corrects "
        "for the errors that the classifier made on other patients."
    )


def _count_note(report: PathotypeReport) -> str:
    assert report.review
    assert report.plasma.model_percent is not None
    (share,) = (c.result for c in report.review.counts if c.status == "used" and c.result)
    model = percent_text(report.plasma.model_percent, report.plasma.threshold_percent)
    return (
        f"Of {whole(share.answered)} drawn nuclei, {whole(share.plasma)} were plasma cells, "
        f"{whole(share.not_a_cell)} were no cell and {whole(share.cannot_tell)} could not be told. "
        "Likely plasma cells were drawn more often, which the estimate allows for. It cannot see "
        f"nuclei that were never detected. The classifier alone gave {model}."
    )


def _aggregate_rule(report: PathotypeReport) -> Criterion:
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
        "and plasma cells per mm², allowing for those that are missed or mistyped.",
    )


def word_gallery(report: PathotypeReport, portraits: Sequence[Portrait]) -> GallerySection:
    called = report.cells.by_type["plasma"]
    sample = f"A sample of {len(portraits)}, drawn without regard to confidence from all"
    return GallerySection(
        title="Cells called plasma",
        note=f"{'All' if len(portraits) == called else sample} {whole(called)}. Each square is "
        f"{PORTRAIT_UM} µm wide, and the ring marks the cell. Beneath is the classifier’s "
        "probability. Some will be other cells; the estimate allows for that.",
        description="A cell called plasma",
        pictures=portraits,
        captions=[f"{portrait.probability:.2f}" for portrait in portraits],
        colour=cell_colours(list(report.cells.by_type))["plasma"],
    )
