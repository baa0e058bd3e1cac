"""What each public set says about a field's nuclei, in one form."""

import csv
import functools
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from pathotyper.core.arrays import Floats, Ints
from pathotyper.geometry import Box
from pathotyper.training.public.datasets import Field

FINE_TYPES = (
    "lymphocyte",
    "plasma",
    "fibroblast",
    "endothelial",
    "macrophage",
    "granulocyte",
    "epithelial",
)

# Each label as the fine types that it may stand for. An empty set says nothing.
_UNKNOWN: tuple[str, ...] = ()
_CONSEP = {
    2: ("lymphocyte", "plasma", "macrophage", "granulocyte"),
    3: ("epithelial",),
    4: ("epithelial",),
    5: ("fibroblast",),
    6: ("fibroblast",),
    7: ("endothelial",),
}
_CONIC = {
    1: ("granulocyte",),
    2: ("epithelial",),
    3: ("lymphocyte",),
    4: ("plasma",),
    5: ("granulocyte",),
    6: ("fibroblast", "endothelial"),
}
_NUCLS = {
    "lymphocyte": ("lymphocyte",),
    # In over a third of the fields that have many, its plasma cells look like plain lymphocytes.
    "plasma_cell": ("lymphocyte", "plasma"),
    "fibroblast": ("fibroblast",),
    "vascular_endothelium": ("endothelial",),
    "macrophage": ("macrophage",),
    "neutrophil": ("granulocyte",),
    **dict.fromkeys(
        ("tumor", "mitotic_figure", "ductal_epithelium", "myoepithelium"), ("epithelial",)
    ),
}
# NuCLS's boxes are loose, so only an ellipse of this share of a box is surely nucleus.
_CORE_SHARE = 0.7


@dataclass(frozen=True)
class Truth:
    """A field's labels, in its own pixels."""

    instances: Ints
    """0 for background, and i + 1 for nucleus i."""
    boxes: Floats
    """(n, 4) left, top, right, bottom."""
    types: list[tuple[str, ...]]
    """The fine types that each nucleus may have."""
    labelled: Box
    """The part of the image in which every nucleus was to be marked."""


def read_truth(field: Field) -> Truth:
    if field.source == "nucls":
        return _from_boxes(field)
    if field.source == "conic":
        classes = _mask(field, "classes")
        return _from_masks(separate_pieces(classes), classes, _CONIC)
    instances = _mask(field, "labels" if field.source == "dsb2018" else "instances")
    if field.source == "consep":
        return _from_masks(instances, _mask(field, "classes"), _CONSEP)
    return _from_masks(instances, instances, {})


def _mask(field: Field, folder: str) -> Ints:
    with Image.open(field.path.parent.parent / folder / f"{field.path.stem}.png") as image:
        return np.asarray(image).astype(np.int32)


def separate_pieces(classes: Ints) -> Ints:
    """Number the connected pieces of each class. Touching nuclei of one class stay merged."""
    instances = np.zeros_like(classes)
    for value in np.unique(classes[classes > 0]):
        pieces, _ = ndimage.label(classes == value)
        instances += np.where(pieces > 0, pieces + instances.max(), 0)
    return instances


def _from_masks(instances: Ints, classes: Ints, meanings: dict[int, tuple[str, ...]]) -> Truth:
    present = np.bincount(instances.ravel()) > 0
    present[0] = False
    instances = np.cumsum(present, dtype=np.int32)[instances]
    class_of = np.zeros(present.sum() + 1, dtype=np.int32)
    class_of[instances] = classes
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(instances)]
    return Truth(
        instances,
        np.array(boxes, dtype=np.float64).reshape(-1, 4),
        [meanings.get(value, _UNKNOWN) for value in class_of[1:].tolist()],
        Box(0, 0, instances.shape[1], instances.shape[0]),
    )


@functools.cache
def _table(path: Path) -> dict[str, list[dict[str, str]]]:
    """The rows of one of NuCLS's tables, by image."""
    rows: dict[str, list[dict[str, str]]] = {}
    with path.open(newline="", encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            rows.setdefault(row["image"], []).append(row)
    return rows


def _from_boxes(field: Field) -> Truth:
    folder, name = field.path.parent.parent, field.path.stem
    cells = _table(folder / "cells.csv").get(name, [])
    (rectangle,) = _table(folder / "fields.csv")[name]
    boxes = np.array([[float(cell[side]) for side in Box._fields] for cell in cells]).reshape(-1, 4)
    centres, sizes = (boxes[:, :2] + boxes[:, 2:] - 1) / 2, boxes[:, 2:] - boxes[:, :2]
    with Image.open(field.path) as image:
        instances = np.zeros((image.height, image.width), dtype=np.int32)
    for index in np.argsort(-sizes.prod(axis=1)).tolist():  # small nuclei are drawn on top
        ellipse = (tuple(centres[index]), tuple(sizes[index] * _CORE_SHARE), 0.0)
        cv2.ellipse(instances, ellipse, (index + 1,), cv2.FILLED)
    types = [_NUCLS.get(cell["cell_type"], _UNKNOWN) for cell in cells]
    return Truth(instances, boxes, types, Box(*(int(rectangle[side]) for side in Box._fields)))
