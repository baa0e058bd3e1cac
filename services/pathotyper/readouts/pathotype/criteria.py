"""The two criteria of the pathotype: the plasma check and the pathologists' aggregate rule."""

from collections.abc import Sequence
from typing import Literal

from pathotyper.analysis.count_result import CountedShare, is_decisive
from pathotyper.analysis.evidence import Evidence, immune_recall, immune_types
from pathotyper.core.schema import Record
from pathotyper.models.bundles import Calibration, CellsManifest
from pathotyper.readouts.pathotype.infiltrate import (
    PROVISIONAL_CUTOFF_PER_MM2,
    cellularity_limit,
    cellularity_per_mm2,
)
from pathotyper.readouts.pathotype.plasma import estimate_share


class PlasmaCheck(Record):
    """The result of the plasma check.

    Only the threshold is given when the biopsy is not evaluable.
    """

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


class AggregateItem(Record):
    slide: int
    scene: int
    fragment: int
    x: float
    y: float
    radius_um: float
    cell_count: int
    radial_count: int
    grade: int


class Aggregates(Record):
    """The pathologists' rule. A biopsy that is not evaluable has no call and no densities."""

    call: Literal["lymphoid", "diffuse", "pauci_immune"] | None = None
    low_infiltrate: bool | None = None
    """Whether `infiltrate_per_mm2` is under its cut-off."""
    infiltrate_per_mm2: float | None = None
    """Lymphocytes and plasma cells, corrected for those that are missed or mistyped."""
    infiltrate_cutoff_per_mm2: float
    infiltrate_cutoff_provisional: bool
    cellularity_per_mm2: float | None = None
    """Cells of every type, with fat counted at a fifth of its area. Format 1 has none."""
    cellularity_limit_per_mm2: float | None = None
    """A biopsy that is at least this cellular is not pauci-immune."""
    items: tuple[AggregateItem, ...]
    """The largest first."""


def plasma_threshold(manifest: CellsManifest, override_percent: float | None) -> PlasmaCheck:
    """Return the plasma check as it stands before any cell is counted."""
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
    return judge_share(check, percent, (low, high), "model").model_copy(update=model)


def rest_on_count(check: PlasmaCheck, count: CountedShare) -> PlasmaCheck:
    return judge_share(check, count.percent, count.interval, "count")


def judge_share(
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


def contradicts(plasma: PlasmaCheck, rule_call: str | None) -> bool:
    """Say whether the plasma check is decisive, and on the other side from the rule."""
    return bool(plasma.decisive) and (plasma.call == "lymphoid") != (rule_call == "lymphoid")


def infiltrate_cutoff(
    manifest: CellsManifest, override_per_mm2: float | None, items: Sequence[AggregateItem]
) -> Aggregates:
    """Return the rule before it has made a call."""
    chosen = override_per_mm2 or manifest.infiltrate_cutoff_per_mm2
    cutoff = chosen or PROVISIONAL_CUTOFF_PER_MM2
    return Aggregates(
        infiltrate_cutoff_per_mm2=cutoff,
        infiltrate_cutoff_provisional=chosen is None,
        cellularity_limit_per_mm2=cellularity_limit(cutoff),
        items=tuple(items),
    )


def apply_rule(rule: Aggregates, evidence: Evidence, manifest: CellsManifest) -> Aggregates:
    immune_cells = int(evidence.counts[list(immune_types(manifest))].sum())
    density = round(immune_cells / immune_recall(manifest) / evidence.searched_mm2, 1)
    cells, fat_mm2 = int(evidence.counts.sum()), sum(slide.fat_mm2 for slide in evidence.slides)
    rule = rule.model_copy(
        update={
            "low_infiltrate": density < rule.infiltrate_cutoff_per_mm2,
            "infiltrate_per_mm2": density,
            "cellularity_per_mm2": cellularity_per_mm2(cells, evidence.searched_mm2, fat_mm2),
        }
    )
    if is_lymphoid(_graded_pieces(evidence)):
        return rule.model_copy(update={"call": "lymphoid"})
    return rule.model_copy(update={"call": "diffuse" if is_diffuse(rule) else "pauci_immune"})


def is_diffuse(rule: Aggregates, factor: float = 1) -> bool:
    """Say whether the densities, times `factor`, are too high for a pauci-immune biopsy."""
    assert rule.infiltrate_per_mm2 is not None
    assert rule.cellularity_per_mm2 is not None
    cutoff = rule.infiltrate_cutoff_per_mm2
    cellular = factor * rule.cellularity_per_mm2 >= cellularity_limit(cutoff)
    return cellular or factor * rule.infiltrate_per_mm2 >= cutoff


def is_lymphoid(piece_grades: tuple[int, ...]) -> bool:
    """Apply the Birmingham rule to the highest aggregate grade of each distinct piece.

    >>> is_lymphoid((1, 0, 0)), is_lymphoid((1, 1)), is_lymphoid((2,))
    (False, True, True)
    """
    return max(piece_grades, default=0) >= 2 or piece_grades.count(1) >= 2


def _graded_pieces(evidence: Evidence) -> tuple[int, ...]:
    return tuple(grade for grade in (1, 2, 3) for _ in range(evidence.count_pieces(grade)))
