"""The model-labelled cells and regions of `labels/`, and what each label says of a cell's type."""

import functools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.public.cell_labels import CLASS_OF_FINE_TYPE, CLASSES
from pathotyper.training.public.truth import FINE_TYPES
from tools.starters.atlas import LABELS

TYPES = (*FINE_TYPES, "debris")
CLASS_OF_TYPE = np.array([CLASSES.index(CLASS_OF_FINE_TYPE.get(name, "other")) for name in TYPES])

_DOUBTS: dict[str, Mapping[str, float]] = {
    "probable_plasma": {"plasma": 1, "lymphocyte": 0.05},
    "unclear": dict.fromkeys(TYPES, 1) | {"plasma": 0.1, "lymphocyte": 0.3},
    "follicle": dict.fromkeys(TYPES, 0.05) | {"lymphocyte": 1, "plasma": 0.02, "epithelial": 0},
    "epithelium": dict.fromkeys(TYPES, 0.05) | {"epithelial": 1, "plasma": 0},
    "no_lymphoid": dict.fromkeys(TYPES, 1) | {"plasma": 0, "lymphocyte": 0.1},
    "no_plasma": dict.fromkeys(TYPES, 1) | {"plasma": 0},
}
_MATCH_UM = 2


def likelihood(*labels: str) -> Floats:
    """Return how well each of `TYPES` fits a cell that has one of these labels, from 0 to 1."""
    fits = [_DOUBTS.get(label, {label: 1}) for label in labels]
    return np.array([max(fit.get(name, 0) for fit in fits) for name in TYPES], np.float32)


def classes_of(fits: Floats) -> Ints:
    """Return the class for each row of likelihoods. A cell of no clear type is `other`."""
    return np.asarray(CLASS_OF_TYPE[len(TYPES) - 1 - fits[:, ::-1].argmax(axis=1)])


def random_labels(case: str) -> pd.DataFrame:
    """Return the labels of a case's random sample."""
    return _table("cells").query("image == @case and draw == 'random'")


def measured_share(case: str, nuclei: int) -> tuple[float, float]:
    """Return a validation case's plasma share, and the size of a random sample as precise.

    Likely plasma cells were drawn more often, so each counts as the inverse of its chance
    (Horvitz and Thompson). The size follows from how heavy those cells' weights are (Kish), or,
    where none was found, the weights of all cases' plasma cells.
    """
    plasma = _table("shares").query("label.str.endswith('plasma')")
    found = 1 / plasma.query("image == @case")["chance"].to_numpy()
    weights = found if len(found) else 1 / plasma["chance"].to_numpy()
    return found.sum() / nuclei, nuclei * weights.sum() / (weights**2).sum()


def labelled_nuclei(image: str, places: Floats, mpp: float, table: str = "cells") -> pd.DataFrame:
    """Return the labels of a case or field, each with its `nucleus`, an index into `places`."""
    labels = _table(table).query("image == @image")
    distances, nuclei = KDTree(places).query(labels[["x", "y"]].to_numpy(float))
    return labels.assign(nucleus=nuclei).iloc[np.flatnonzero(distances * mpp <= _MATCH_UM)]


def nuclei_by_region(case: str, places: Floats) -> list[tuple[str, Ints]]:
    """Return each region's label, and the indices of the `places` that lie in it."""
    regions = _table("regions").query("image == @case")
    boxes = regions[["left", "top", "right", "bottom"]].to_numpy()
    inside = (((places >= box[:2]) & (places < box[2:])).all(axis=1) for box in boxes)
    return list(zip(regions["label"], map(np.flatnonzero, inside), strict=True))


@functools.cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(LABELS / f"{name}.csv")
