"""The classes that marrow's rules give, in the place of a general tissue model's."""

from pathotyper.models.bundles.manifest import TissueManifest

WHITE_CELLS, RED_CELLS, STROMA, FAT = "white_cells", "red_cells", "stroma", "fat"
GREY_TISSUE = "grey_tissue"
"""All but the fat of an image without colour."""


def with_marrow_classes(general: TissueManifest) -> TissueManifest:
    """A model whose classes are not just `tissue` and `fat` is a lab's own, and stays as it is."""
    if set(general.analysed) != {"tissue", FAT}:
        return general
    solid = (WHITE_CELLS, RED_CELLS, STROMA, GREY_TISSUE)
    classes = (general.background, *solid, FAT, *general.excluded)
    return general.model_copy(update={"classes": classes, "hollow": (FAT,), "walls": solid})
