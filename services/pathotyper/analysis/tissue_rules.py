"""A read-out may bring rules that part a general model's tissue into classes of its own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pathotyper.analysis.readout_packages import load_from_readout
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import Models, TissueManifest


class TissueRules(NamedTuple):
    manifest: TissueManifest
    """It lists the classes that the rules give."""
    segmenter: Callable[[TissueManifest, Any], Any]
    """From that and the general model's segmenter, which a grey image lacks, to the rules' own."""


def find_tissue_rules(assay: Assay, models: Models) -> TissueRules | None:
    """Return the rules that the recipe asks for, unless a lab's own model takes their place."""
    if assay.tissue_rules is None or "tissue" not in models.by_kind:
        return None
    rules: TissueRules | None = load_from_readout(assay.tissue_rules, "tissues:rules_for")(
        models.tissue.manifest
    )
    return rules
