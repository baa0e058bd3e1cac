"""How an imported HoVer-Net changes a recipe."""

from collections.abc import Sequence
from pathlib import Path

from pathotyper.models.assays import Assay
from pathotyper.models.bundles import NucleiManifest, open_bundle
from pathotyper.models.bundles.selection import OPTIONAL

_NO_PATHOTYPE = (
    "No pathotype is given: it needs a cell classifier that was trained on this nucleus model. "
    "Make one with `pathotyper train cells`."
)


def fitted_to_hovernet(recipe: Assay, folders: Sequence[Path]) -> Assay:
    """Return the recipe as an imported HoVer-Net among the bundles needs it.

    Slides are resampled to its own pixel size. No starter classifier knows its outlines, so without
    the user's own the cells are counted by compartment, and no pathotype is called.
    """
    given = {bundle.manifest.kind: bundle.manifest for bundle in map(open_bundle, folders)}
    nuclei = given.get("nuclei")
    if not isinstance(nuclei, NucleiManifest) or not nuclei.hovernet:
        return recipe
    resolution = recipe.resolution.model_copy(update={"working_mpp": nuclei.mpp})
    recipe = recipe.model_copy(update={"resolution": resolution})
    if "cells" in given or "cells" not in recipe.models:
        return recipe
    readouts = ("compartments" if name == "pathotype" else name for name in recipe.readouts)
    return recipe.model_copy(
        update={
            "models": recipe.models | {"cells": OPTIONAL},
            "readouts": tuple(dict.fromkeys(readouts)),
            "notes": recipe.notes + (_NO_PATHOTYPE,) * ("pathotype" in recipe.readouts),
        }
    )
