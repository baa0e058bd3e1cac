"""Scores of found nuclei against labelled ones."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from pathotyper.core.arrays import Floats, Geometries, Ints


def f1_score(hits: ArrayLike, found: ArrayLike, labelled: ArrayLike, empty: float = 0) -> Floats:
    """Return the harmonic mean of precision and recall, or `empty` where both counts are zero.

    With the matches' summed IoU as `hits`, this is the panoptic quality (Kirillov et al., 2019).

    >>> f1_score([6, 0], [8, 0], [12, 0]).tolist()
    [0.6, 0.0]
    """
    both = np.add(found, labelled, dtype=np.float64)
    scores = np.full_like(both, empty)
    return np.asarray(np.divide(np.multiply(2, hits), both, out=scores, where=both > 0))


class Overlap(NamedTuple):
    """How one image's outlines match its labels, at an IoU above one half."""

    matched: int
    found: int
    labelled: int
    iou_sum: float

    @property
    def f1(self) -> float:
        return float(f1_score(self.matched, self.found, self.labelled))

    @property
    def panoptic_quality(self) -> float:
        """Return PQ, which is F1 times the mean IoU of the matches."""
        return float(f1_score(self.iou_sum, self.found, self.labelled))


class Intersections(NamedTuple):
    """Each pair of a found and a labelled cell that share pixels, in two label images."""

    found: Ints
    labelled: Ints
    shared_px: Ints
    found_areas_px: Ints
    """Of every cell, paired or not. A label that is not in use has none."""
    labelled_areas_px: Ints

    @property
    def iou(self) -> Floats:
        summed = self.found_areas_px[self.found] + self.labelled_areas_px[self.labelled]
        return np.asarray(self.shared_px / (summed - self.shared_px))

    def overlap(self) -> Overlap:
        """Count the matches at an IoU above one half, where they are always one to one."""
        matches = self.iou[self.iou > 0.5]
        return Overlap(
            matched=len(matches),
            found=int(np.count_nonzero(self.found_areas_px)),
            labelled=int(np.count_nonzero(self.labelled_areas_px)),
            iou_sum=float(matches.sum()),
        )


def rasterise(outlines: Geometries, shape: tuple[int, ...]) -> Ints:
    """Return an image in which i + 1 marks the pixels whose centres lie in outline i."""
    labels = np.zeros(shape, dtype=np.int32)
    boxes = np.round(shapely.bounds(outlines).reshape(-1, 4)).astype(int).clip(0, shape[::-1] * 2)
    for index, (left, top, right, bottom) in enumerate(boxes):
        y, x = np.ogrid[top:bottom, left:right]
        inside = shapely.contains_xy(outlines[index], x + 0.5, y + 0.5)
        labels[top:bottom, left:right][inside] = index + 1
    return labels


def intersections(found: Ints, labelled: Ints) -> Intersections:
    found_area, labelled_area = np.bincount(found.ravel()), np.bincount(labelled.ravel())
    both = (found > 0) & (labelled > 0)
    pairs, shared = np.unique(
        found[both].astype(np.int64) * len(labelled_area) + labelled[both], return_counts=True
    )
    a, b = np.divmod(pairs, len(labelled_area))
    return Intersections(a - 1, b - 1, shared, found_area[1:], labelled_area[1:])


def match_to_boxes(centres: Floats, boxes: Floats) -> Ints:
    """Return the box that holds each centre, or -1. A box takes one centre, the most central."""
    middles, halves = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    away = np.abs(centres[:, None] - middles) / halves.clip(min=1)
    inside = (away <= 1).all(axis=2)
    rows, columns = linear_sum_assignment(np.where(inside, (away**2).sum(axis=2) - 2.01, 0))
    matches = np.full(len(centres), -1)
    matches[rows] = np.where(inside[rows, columns], columns, -1)
    return matches
