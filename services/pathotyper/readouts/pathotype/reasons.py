"""The call, in plain sentences."""

from pathotyper.analysis.evidence import Evidence
from pathotyper.models.bundles import Calibration
from pathotyper.readouts.pathotype.criteria import AggregateRule, PlasmaCheck


def percent_text(percent: float, threshold_percent: float) -> str:
    """A percentage, with enough decimals to show on which side of the threshold it lies.

    >>> percent_text(12.345, 0.82), percent_text(0.5, 0.82), percent_text(0.8196, 0.82)
    ('12.3%', '0.50%', '0.8196%')
    """
    if not percent:
        return "0%"
    for decimals in range(1 if percent >= 10 else 2, 7):
        if (round(percent, decimals) >= threshold_percent) == (percent >= threshold_percent):
            break
    return f"{percent:.{decimals}f}%"


def explain_plasma(check: PlasmaCheck) -> str:
    assert check.percent is not None
    assert check.interval is not None
    threshold = check.threshold_percent
    percent, low, high = (percent_text(p, threshold) for p in (check.percent, *check.interval))
    side = "at or above" if check.call == "lymphoid" else "below"
    certainty = (
        "lies wholly on that side"
        if check.decisive
        else "spans the threshold, so this check is not decisive"
    )
    subject = "By a guided count, plasma cells" if check.basis == "count" else "Plasma cells"
    return (
        f"{subject} are an estimated {percent} of all cells, {side} the threshold of "
        f"{threshold:g}%. The 95% interval, {low} to {high}, {certainty}."
    ) + (f" {explain_calibration(check.calibration)}" if check.calibration else "")


def explain_calibration(calibration: Calibration) -> str:
    low, high = calibration.auroc_interval
    return (
        f"The threshold is not provisional: it was fitted on {calibration.date} to pathologists’ "
        f"reads of {sum(calibration.biopsies.values()):,} biopsies from {calibration.subjects:,} "
        f"subjects, with AUROC {calibration.auroc:.2f} ({low:.2f} to {high:.2f}) and, in "
        f"cross-validation, sensitivity {calibration.sensitivity:.0%} and specificity "
        f"{calibration.specificity:.0%}."
    )


def explain_rule(rule: AggregateRule, evidence: Evidence) -> str:
    slides = evidence.used.values()
    highest = max(max(slide.piece_grades, default=0) for slide in slides)
    pieces = max(slide.piece_grades.count(1) for slide in slides)
    if highest >= 2:
        text = f"There is a grade {highest} aggregate; one of grade 2 or 3 meets the lymphoid rule."
    elif pieces >= 2:
        text = f"Grade 1 aggregates lie in {pieces} distinct fragments; two meet the lymphoid rule."
    elif pieces:
        text = (
            "Aggregates reach only grade 1, and in only one distinct fragment of a slide; "
            "the lymphoid rule needs two."
        )
    else:
        text = "No aggregate of lymphocytes and plasma cells reaches grade 1."
    if rule.low_infiltrate:
        kind = "provisional" if rule.infiltrate_cutoff_provisional else "calibrated"
        text += (
            f" The infiltrate is low: {rule.infiltrate_per_mm2:,.0f} cells per mm², under the "
            f"{kind} cut-off of {rule.infiltrate_cutoff_per_mm2:,.0f}."
        )
        if rule.call == "diffuse":
            text += " Without a calibrated cut-off, no biopsy is called pauci-immune."
    return text


def explain_result(criterion: str, agree: bool) -> str:
    if criterion == "both":
        if agree:
            return "The plasma check and the aggregate rule agree."
        return "The plasma check and the aggregate rule disagree, so a pathologist must decide."
    names = ["the plasma check", "the aggregate rule"]
    chosen, other = names if criterion == "plasma" else reversed(names)
    stance = "agrees" if agree else "disagrees"
    return f"The result rests on {chosen} alone, as was asked; {other} {stance}."


def explain_overruling(signed: str, computed: str) -> str:
    """
    >>> explain_overruling("pauci_immune", "not_evaluable")
    'A reviewer signed this biopsy as pauci-immune. The checks gave not evaluable.'
    """
    signed, computed = (
        name.replace("pauci_", "pauci-").replace("_", " ") for name in (signed, computed)
    )
    return f"A reviewer signed this biopsy as {signed}. The checks gave {computed}."
