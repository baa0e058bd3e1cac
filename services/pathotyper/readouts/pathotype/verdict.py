"""From the evidence to the pathotype."""

from typing import Literal, NamedTuple

from pathotyper.analysis.count_result import CountedShare
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.quality import Quality, assess_quality
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import CellsManifest
from pathotyper.readouts.pathotype.criteria import (
    AggregateRule,
    PlasmaCheck,
    apply_rule,
    check_plasma,
    infiltrate_cutoff,
    plasma_threshold,
    rest_on_count,
)
from pathotyper.readouts.pathotype.reasons import explain_plasma, explain_result, explain_rule

Pathotype = Literal["lymphoid", "diffuse", "pauci_immune", "indeterminate", "not_evaluable"]


class Verdict(NamedTuple):
    pathotype: Pathotype
    reasons: tuple[str, ...]
    """Why the biopsy is not evaluable; or else the result, the plasma check and the rule."""
    plasma: PlasmaCheck
    rule: AggregateRule
    quality: Quality
    model_pathotype: Pathotype
    """What it would be without a guided count."""


def decide(
    evidence: Evidence,
    assay: Assay,
    manifest: CellsManifest,
    criterion: Literal["both", "plasma", "aggregates"] = "both",
    threshold_percent: float | None = None,
    count: CountedShare | None = None,
) -> Verdict:
    """The pathotype of a biopsy. `threshold_percent` overrides the manifest's."""
    quality = assess_quality(evidence, assay)
    plasma, rule = plasma_threshold(manifest, threshold_percent), infiltrate_cutoff(manifest)
    if quality.obstacles:
        return Verdict("not_evaluable", quality.obstacles, plasma, rule, quality, "not_evaluable")

    plasma, rule = check_plasma(plasma, evidence, manifest), apply_rule(rule, evidence, manifest)
    model_pathotype = _result(plasma, rule, criterion)
    plasma = plasma if count is None else rest_on_count(plasma, count)
    result = explain_result(criterion, _agree(plasma, rule))
    reasons = result, explain_plasma(plasma), explain_rule(rule, evidence)
    return Verdict(
        _result(plasma, rule, criterion), reasons, plasma, rule, quality, model_pathotype
    )


def _agree(plasma: PlasmaCheck, rule: AggregateRule) -> bool:
    return (plasma.call == "lymphoid") == (rule.call == "lymphoid")


def _result(plasma: PlasmaCheck, rule: AggregateRule, criterion: str) -> Pathotype:
    call = plasma.call if criterion == "plasma" else rule.call
    assert call is not None
    return call if _agree(plasma, rule) or criterion != "both" else "indeterminate"
