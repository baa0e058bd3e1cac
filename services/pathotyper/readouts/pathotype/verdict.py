"""From the evidence to the pathotype."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pathotyper.analysis import Settings
from pathotyper.analysis.count_result import CountedShare
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.quality import Quality, assess_quality
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import CellsManifest
from pathotyper.readouts.pathotype.advice import explain_doubt
from pathotyper.readouts.pathotype.criteria import (
    AggregateItem,
    Aggregates,
    PlasmaCheck,
    apply_rule,
    check_plasma,
    contradicts,
    infiltrate_cutoff,
    plasma_threshold,
    rest_on_count,
)
from pathotyper.readouts.pathotype.reasons import explain_plasma, explain_result, explain_rule

Pathotype = Literal["lymphoid", "diffuse", "pauci_immune", "indeterminate", "not_evaluable"]


class PathotypeVerdict(NamedTuple):
    pathotype: Pathotype
    reasons: tuple[str, ...]
    """Why the biopsy is not evaluable; or else the result, the plasma check and the rule."""
    doubt: str | None
    plasma: PlasmaCheck
    rule: Aggregates
    quality: Quality
    model_pathotype: Pathotype
    """What it would be without a guided count."""


def decide(
    evidence: Evidence,
    aggregates: Sequence[AggregateItem],
    assay: Assay,
    manifest: CellsManifest,
    settings: Settings,
    count: CountedShare | None = None,
) -> PathotypeVerdict:
    """Return the pathotype of a biopsy, given its aggregates with the largest first."""
    quality, criterion = assess_quality(evidence, assay), settings.criterion
    plasma = plasma_threshold(manifest, settings.threshold_percent)
    rule = infiltrate_cutoff(manifest, settings.infiltrate_cutoff_per_mm2, aggregates)
    if obstacles := quality.obstacles:
        return PathotypeVerdict(
            "not_evaluable", obstacles, None, plasma, rule, quality, "not_evaluable"
        )

    plasma, rule = check_plasma(plasma, evidence, manifest), apply_rule(rule, evidence, manifest)
    assert rule.call
    model_pathotype = combine(plasma, rule.call, criterion)
    plasma = plasma if count is None else rest_on_count(plasma, count)
    pathotype = combine(plasma, rule.call, criterion)
    reasons = (
        explain_result(plasma, rule, evidence, criterion),
        explain_plasma(plasma),
        explain_rule(rule, evidence),
    )
    doubt = explain_doubt(plasma, rule, criterion, evidence.tissue_mm2)
    return PathotypeVerdict(pathotype, reasons, doubt, plasma, rule, quality, model_pathotype)


def combine(plasma: PlasmaCheck, rule_call: Pathotype, criterion: str) -> Pathotype:
    """Return the rule's call, unless the plasma check is to decide or is decisively against it."""
    assert plasma.call
    if criterion == "plasma":
        return plasma.call
    return "indeterminate" if criterion == "both" and contradicts(plasma, rule_call) else rule_call
