"""From the evidence to the pathotype."""

from typing import Literal, NamedTuple

from pathotyper.assays import Assay
from pathotyper.bundles import CellsManifest
from pathotyper.readouts.criteria import (
    AggregateRule,
    PlasmaCheck,
    apply_rule,
    check_plasma,
    infiltrate_cutoff,
    plasma_threshold,
)
from pathotyper.readouts.evidence import Evidence
from pathotyper.readouts.quality import Quality, assess_quality
from pathotyper.readouts.reasons import explain_plasma, explain_result, explain_rule

Pathotype = Literal["lymphoid", "diffuse", "pauci_immune", "indeterminate", "not_evaluable"]


class Verdict(NamedTuple):
    pathotype: Pathotype
    reasons: tuple[str, ...]
    """Why the biopsy is not evaluable; or else the result, the plasma check and the rule."""
    plasma: PlasmaCheck
    rule: AggregateRule
    quality: Quality


def decide(
    evidence: Evidence,
    assay: Assay,
    manifest: CellsManifest,
    criterion: Literal["both", "plasma", "aggregates"] = "both",
    threshold_percent: float | None = None,
) -> Verdict:
    """The pathotype of a biopsy. `threshold_percent` overrides the manifest's."""
    quality = assess_quality(evidence, assay)
    plasma, rule = plasma_threshold(manifest, threshold_percent), infiltrate_cutoff(manifest)
    if quality.obstacles:
        return Verdict("not_evaluable", quality.obstacles, plasma, rule, quality)

    plasma, rule = check_plasma(plasma, evidence, manifest), apply_rule(rule, evidence, manifest)
    agree = (plasma.call == "lymphoid") == (rule.call == "lymphoid")
    call = plasma.call if criterion == "plasma" else rule.call
    assert call is not None
    reasons = explain_result(criterion, agree), explain_plasma(plasma), explain_rule(rule, evidence)
    pathotype: Pathotype = call if agree or criterion != "both" else "indeterminate"
    return Verdict(pathotype, reasons, plasma, rule, quality)
