"""The two criteria of the pathotype: the plasma check and the pathologists' aggregate rule."""

from typing import Literal

from pathotyper.analysis.count_result import CountedShare, is_decisive
from pathotyper.analysis.evidence import Evidence, immune_recall, immune_types
from pathotyper.core.schema import Record
from pathotyper.models.bundles import Calibration, CellsManifest
from pathotyper.readouts.pathotype.plasma import estimate_share

LOW_INFILTRATE_PER_MM2 = 300.0
"""Provisional: about a tenth of the cells of quiet stroma. It sets a flag, and never a call."""


class PlasmaCheck(Record):
    """Only the threshold is given when the biopsy is not evaluable."""

    percent: float | None = None
    """Plasma cells among all cells, corrected for the classifier's measured errors, or else
    from a guided count."""
    threshold_percent: float
    call: Literal["lymphoid", "diffuse"] | None = None
    interval: tuple[float, float] | None = None
    """The 95% interval of `percent`."""
    decisive: bool | None = None
    """Whether the whole interval lies on the call's side of the threshold."""
    counted_percent: float | None = None
    """Cells called plasma, without correction."""
    threshold_provisional: bool
    calibration: Calibration | None = None
    """What the threshold rests on, if it is that of a calibrated bundle."""
    basis: Literal["model", "count"] | None = None
    """What `percent`, its interval and the call rest on."""
    model_percent: float | None = None
    """The classifier's corrected estimate, whatever the basis."""


class AggregateRule(Record):
    """Only the cut-off is given when the biopsy is not evaluable."""

    call: Literal["lymphoid", "diffuse", "pauci_immune"] | None = None
    low_infiltrate: bool | None = None
    infiltrate_per_mm2: float | None = None
    """Lymphocytes and plasma cells, corrected for those that are missed or mistyped."""
    infiltrate_cutoff_per_mm2: float
    infiltrate_cutoff_provisional: bool


def plasma_threshold(manifest: CellsManifest, override_percent: float | None) -> PlasmaCheck:
    """The check before any cell is counted."""
    return PlasmaCheck(
        threshold_percent=override_percent or manifest.threshold_percent,
        threshold_provisional=manifest.threshold_provisional and override_percent is None,
        calibration=manifest.calibration if override_percent is None else None,
    )


def check_plasma(check: PlasmaCheck, evidence: Evidence, manifest: CellsManifest) -> PlasmaCheck:
    plasma, cells = immune_types(manifest).plasma, int(evidence.counts.sum())
    assert manifest.plasma_curve
    share = estimate_share(evidence.soft_counts[plasma], cells, manifest.plasma_curve)
    # The call is made on the figures as published, so that a reader can check it.
    percent, low, high = (round(value, 6) for value in (share.percent, *share.interval))
    counted_percent = round(100 * int(evidence.counts[plasma]) / cells, 6)
    model = {"counted_percent": counted_percent, "model_percent": percent}
    return _judged(check, percent, (low, high), "model").model_copy(update=model)


def rest_on_count(check: PlasmaCheck, count: CountedShare) -> PlasmaCheck:
    return _judged(check, count.percent, count.interval, "count")


def _judged(
    check: PlasmaCheck, percent: float, interval: tuple[float, float], basis: str
) -> PlasmaCheck:
    return check.model_copy(
        update={
            "percent": percent,
            "call": "lymphoid" if percent >= check.threshold_percent else "diffuse",
            "interval": interval,
            "decisive": is_decisive(interval, check.threshold_percent),
            "basis": basis,
        }
    )


def infiltrate_cutoff(manifest: CellsManifest) -> AggregateRule:
    """The rule before any cell is counted."""
    return AggregateRule(
        infiltrate_cutoff_per_mm2=manifest.infiltrate_cutoff_per_mm2 or LOW_INFILTRATE_PER_MM2,
        infiltrate_cutoff_provisional=manifest.infiltrate_cutoff_per_mm2 is None,
    )


def apply_rule(rule: AggregateRule, evidence: Evidence, manifest: CellsManifest) -> AggregateRule:
    immune_cells = int(evidence.counts[list(immune_types(manifest))].sum())
    density = round(immune_cells / immune_recall(manifest) / evidence.searched_mm2, 1)
    low = density < rule.infiltrate_cutoff_per_mm2
    if any(is_lymphoid(slide.piece_grades) for slide in evidence.used.values()):
        call = "lymphoid"
    else:
        call = "pauci_immune" if low and not rule.infiltrate_cutoff_provisional else "diffuse"
    return rule.model_copy(
        update={"call": call, "low_infiltrate": low, "infiltrate_per_mm2": density}
    )


def is_lymphoid(piece_grades: tuple[int, ...]) -> bool:
    """The Birmingham rule, on the highest aggregate grade of each distinct piece of one slide.

    >>> is_lymphoid((1, 0, 0)), is_lymphoid((1, 1)), is_lymphoid((2,))
    (False, True, True)
    """
    return max(piece_grades, default=0) >= 2 or piece_grades.count(1) >= 2
