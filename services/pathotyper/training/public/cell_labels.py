"""The starter cell types, and how a found nucleus gets its label from a public set."""

from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.training.metrics.scores import match_to_boxes
from pathotyper.training.public.datasets import Field
from pathotyper.training.public.truth import read_truth

SOURCES = ("nucls", "conic")
"""The sets that tell lymphocytes from other cells."""
PLASMA_SOURCES = ("conic",)
"""Those whose plasma labels can be trusted."""
CLASSES = ("lymphocyte", "plasma", "stromal", "other")
UNTYPED = -1

CLASS_OF_FINE_TYPE = {
    "lymphocyte": "lymphocyte",
    "plasma": "plasma",
    "fibroblast": "stromal",
    "endothelial": "stromal",
    "macrophage": "other",
    "granulocyte": "other",
    "epithelial": "other",
}


class Matching(NamedTuple):
    found: Ints
    """The labelled class of each found nucleus, or `UNTYPED`."""
    unmarked: Bools
    """Found nuclei that match no mark, though they lie where every nucleus was to be marked."""
    marked: Ints
    """The class of each mark, found or not."""


def match_labels(field: Field, centres_px: Floats) -> Matching:
    truth = read_truth(field)
    classes = [{CLASS_OF_FINE_TYPE[name] for name in types} for types in truth.types]
    marked = np.array(
        [CLASSES.index(c.pop()) if len(c) == 1 else UNTYPED for c in classes], np.int64
    )
    matches = match_to_boxes(centres_px, truth.boxes)
    inside = ((centres_px >= truth.labelled[:2]) & (centres_px < truth.labelled[2:])).all(axis=1)
    return Matching(np.append(marked, UNTYPED)[matches], inside & (matches < 0), marked)
