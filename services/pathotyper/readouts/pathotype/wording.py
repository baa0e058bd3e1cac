"""The call and why it was made, and the words of the gallery."""

from pathotyper.analysis import Workspace
from pathotyper.readouts.pathotype.criteria import contradicts
from pathotyper.readouts.pathotype.form import PathotypeReport
from pathotyper.readouts.pathotype.reasons import RESULTS, percent_text
from pathotyper.readouts.pathotype.tables import list_aggregates, list_fragments
from pathotyper.stages.reporting.figures.gallery import PORTRAIT_UM, Gallery
from pathotyper.stages.reporting.figures.gauge import draw_gauge
from pathotyper.stages.reporting.palette import cell_colours
from pathotyper.stages.reporting.wording.opening import Criterion, Headline, Opening
from pathotyper.stages.reporting.wording.phrases import whole
from pathotyper.stages.reporting.wording.pictures import GallerySection
from pathotyper.stages.reporting.wording.readouts import Wording


def word_readout(report: PathotypeReport, stored: Workspace) -> Wording:
    plasma, gauge = report.plasma, None
    if plasma.percent is not None and plasma.interval is not None:
        gauge = draw_gauge(plasma.percent, plasma.interval, plasma.threshold_percent)
    tables = [list_fragments(report), list_aggregates(report)]
    return Wording(opening=word_result(report), gauge=gauge, tables=tables)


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
    return Opening(headlines, lead, note, report.pathotype, criteria, _support(report))


def _support(report: PathotypeReport) -> str:
    """Say how sure a result is that has no doubt. A report of format 1 never has one."""
    plasma, rule = report.plasma, report.aggregates
    if plasma.call is None:
        return "No check was made, so the analysis says nothing about the pathotype."
    if not plasma.decisive:
        return "The plasma check is not decisive."
    if contradicts(plasma, rule.call):
        return "The plasma check is decisive, and contradicts the aggregate rule."
    text = "The plasma check is decisive, and agrees with the aggregate rule."
    if rule.call == "lymphoid":
        return text
    provisional = (
        ", and the cut-off between them is provisional"
        if rule.infiltrate_cutoff_provisional
        else ""
    )
    return f"{text} It cannot tell diffuse from pauci-immune{provisional}."


def _plasma_check(report: PathotypeReport) -> Criterion:
    plasma = report.plasma
    assert plasma.call
    side = "Lymphoid" if plasma.call == "lymphoid" else "Not lymphoid"
    return Criterion(
        name="Plasma check",
        call=plasma.call if plasma.decisive else "undecided",
        verdict=side if plasma.decisive else "Not decisive",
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
    note = (
        "An aggregate’s grade is its radial cell count: 6–9 is grade 1, 10–19 grade 2, and 20 or "
        "more grade 3."
    )
    if rule.call == "lymphoid" or rule.cellularity_per_mm2 is None:  # Else the reason gives it.
        density = whole(rule.infiltrate_per_mm2)
        note += f" The infiltrate holds about {density} lymphocytes and plasma cells per mm²."
    return Criterion("Aggregate rule", rule.call, RESULTS[rule.call], report.reasons[2], note)


def word_galleries(report: PathotypeReport, gallery: Gallery) -> list[GallerySection]:
    called = whole(report.cells.by_type["plasma"])
    key = (
        f"Each square is {PORTRAIT_UM} µm wide, and the ring marks the cell. Beneath is the "
        "classifier’s probability."
    )
    rows = [("Cells called plasma", f"All {called}, the surest first. {key}", gallery.surest)]
    if gallery.random:
        surest = f"If these are not plasma cells, do not trust the estimate. {key}"
        random = (
            f"Drawn from all {called}, without regard to confidence. Some will be other cells, "
            "which the estimate allows for."
        )
        rows = [
            ("The surest plasma cells", surest, gallery.surest),
            ("A random sample of the cells called plasma", random, gallery.random),
        ]
    colour = cell_colours(list(report.cells.by_type))["plasma"]
    return [
        GallerySection(
            title=title,
            note=note,
            description="A cell called plasma",
            pictures=portraits,
            captions=[f"{portrait.probability:.2f}" for portrait in portraits],
            colour=colour,
        )
        for title, note, portraits in rows
        if portraits
    ]
