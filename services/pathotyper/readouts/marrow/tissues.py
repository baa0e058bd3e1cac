"""The classes that marrow's rules give, in the place of a general tissue model's."""

from typing import Any

from pathotyper.analysis.tissue_rules import TissueRules
from pathotyper.models.bundles.manifest import TissueManifest

WHITE_CELLS, RED_CELLS, STROMA, FAT = "white_cells", "red_cells", "stroma", "fat"
GREY_TISSUE = "grey_tissue"
"""All but the fat of an image without colour."""


def rules_for(general: TissueManifest) -> TissueRules | None:
    """Return marrow's rules for a general tissue model, or None for a lab's own.

    A model whose classes are not just `tissue` and `fat` is a lab's own, and needs no rules.
    """
    if set(general.analysed) != {"tissue", FAT}:
        return None
    solid = (WHITE_CELLS, RED_CELLS, STROMA, GREY_TISSUE)
    classes = (general.background, *solid, FAT, *general.excluded)
    roles = {"classes": classes, "hollow": (FAT,), "walls": solid}
    return TissueRules(general.model_copy(update=roles), _segmenter)


def _segmenter(manifest: TissueManifest, general: Any) -> object:
    # Whoever only names the classes, as the API does, must not load a network's libraries.
    from pathotyper.readouts.marrow.segmenter import MarrowSegmenter

    return MarrowSegmenter(manifest, general)
