"""The call, in plain sentences."""

from pathotyper.analysis.evidence import Evidence
from pathotyper.models.bundles import Calibration
from pathotyper.readouts.pathotype.criteria import Aggregates, PlasmaCheck, contradicts

RESULTS = {
    "lymphoid": "Lymphoid",
    "diffuse": "Diffuse",
    "pauci_immune": "Pauci-immune",
    "indeterminate": "Indeterminate",
    "not_evaluable": "Not evaluable",
}
_TOO_FEW = {False: "there is no aggregate", True: "the aggregates are too small and few"}
"""By whether a biopsy that is not lymphoid has any."""


def percent_text(percent: float, threshold_percent: float) -> str:
    """Format a percentage with enough decimals to show on which side of the threshold it lies.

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


def explain_result(
    plasma: PlasmaCheck, rule: Aggregates, evidence: Evidence, criterion: str
) -> str:
    """Say in one sentence what the result is, and why."""
    assert plasma.call
    assert plasma.percent is not None
    assert rule.call
    side = "at or above" if plasma.call == "lymphoid" else "below"
    share = f"{side} the threshold, at {percent_text(plasma.percent, plasma.threshold_percent)}"
    if criterion == "plasma":
        return (
            f"{RESULTS[plasma.call]}, because plasma cells are {share}, and the plasma check "
            "alone was asked to decide."
        )
    if criterion == "both" and contradicts(plasma, rule.call):
        found = (
            _aggregates(rule, evidence) if rule.call == "lymphoid" else _TOO_FEW[bool(rule.items)]
        )
        return f"Indeterminate, because plasma cells are decisively {share}, but {found}."
    return f"{RESULTS[rule.call]}, because {_cause(rule, evidence)}."


def explain_rule(rule: Aggregates, evidence: Evidence) -> str:
    """Give the figures that the rule's call rests on."""
    found = _aggregates(rule, evidence)
    text = found[0].upper() + found[1:]
    if rule.call == "lymphoid":
        return f"{text}. The rule asks for one of grade 2 or 3, or for grade 1 in two fragments."
    kind = "provisional cut-off" if rule.infiltrate_cutoff_provisional else "cut-off"
    assert rule.cellularity_per_mm2 is not None
    assert rule.cellularity_limit_per_mm2 is not None
    cellular = rule.cellularity_per_mm2 >= rule.cellularity_limit_per_mm2
    return (
        f"{text}. There are {rule.infiltrate_per_mm2:,.0f} lymphocytes and plasma cells per mm², "
        f"{'under' if rule.low_infiltrate else 'at or over'} the {kind} of "
        f"{rule.infiltrate_cutoff_per_mm2:,g}, and {rule.cellularity_per_mm2:,.0f} cells of all "
        f"types, {'at or over' if cellular else 'under'} the limit of "
        f"{rule.cellularity_limit_per_mm2:,g}. A pauci-immune biopsy is under both."
    )


def _cause(rule: Aggregates, evidence: Evidence) -> str:
    if rule.call == "lymphoid":
        return _aggregates(rule, evidence)
    found = _TOO_FEW[bool(rule.items)]
    if rule.call == "pauci_immune":
        return f"{found}, the infiltrate is scant, and the tissue has few cells"
    if rule.low_infiltrate:
        density = f"is cellular, with {rule.cellularity_per_mm2:,.0f} cells"
    else:
        density = f"holds {rule.infiltrate_per_mm2:,.0f} lymphocytes and plasma cells"
    return f"{found}, but the tissue {density} per mm²"


def _aggregates(rule: Aggregates, evidence: Evidence) -> str:
    if not rule.items:
        return _TOO_FEW[False]
    if (largest := rule.items[0]).grade >= 2:
        slide = f" of slide {largest.slide + 1}" if len(evidence.slides) > 1 else ""
        return f"fragment {largest.fragment}{slide} has a grade {largest.grade} aggregate"
    if (pieces := evidence.count_pieces(grade=1)) >= 2:
        return f"{pieces} distinct fragments have grade 1 aggregates"
    return "only one distinct fragment of a slide has an aggregate, and none is above grade 1"


def explain_overruling(signed: str, computed: str) -> str:
    """Say which result a reviewer signed, and which the checks gave.

    >>> explain_overruling("pauci_immune", "not_evaluable")
    'A reviewer signed this biopsy as pauci-immune. The checks gave not evaluable.'
    """
    signed, computed = RESULTS[signed].lower(), RESULTS[computed].lower()
    return f"A reviewer signed this biopsy as {signed}. The checks gave {computed}."
