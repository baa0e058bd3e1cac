"""Choosing the cells to label next."""

import math

import numpy as np

from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.training.cells.scaling import Scaling

_SHORTLIST = 20
"""Candidates for each place in a batch."""
_ALIKE = 0.25
"""Cells are near-duplicates below this mean squared difference of their standard scores. Two
cells taken at random differ by 2."""


def choose_batch(
    uncertainty: Floats, slides: Ints, values: Floats, available: Bools, size: int
) -> Ints:
    """Return the rows of the best `size` `available` cells, or of all if there are fewer.

    `slides` numbers each cell's slide, and `values` are its features. The batch is of uncertain
    cells, but each choice lowers the worth of its slide's other cells, and of cells that look
    like it. Only the shortlisted rows of `values` are read.
    """
    listed = _shortlist(uncertainty, slides, np.flatnonzero(available), size)
    if not len(listed):
        return listed
    scores = Scaling.of(values[listed]).apply(values[listed])
    lengths = (scores**2).sum(axis=1)
    slide = np.unique_inverse(slides[listed]).inverse_indices
    taken = np.zeros(slide.max() + 1)
    fair_share = size / len(taken)
    doubt = uncertainty[listed] + 1e-6  # so that the spread still counts where nothing is in doubt
    novelty = np.ones(len(listed))
    chosen = np.empty(min(size, len(listed)), np.int64)
    for place in range(len(chosen)):
        worth = doubt * novelty / (1 + taken[slide] / max(fair_share, 1))
        worth[chosen[:place]] = -1
        chosen[place] = best = worth.argmax()
        taken[slide[best]] += 1
        apart = (lengths + lengths[best] - 2 * scores @ scores[best]) / scores.shape[1]
        novelty = np.minimum(novelty, (apart / _ALIKE).clip(min=1e-3))
    return listed[chosen]


def _shortlist(uncertainty: Floats, slides: Ints, rows: Ints, size: int) -> Ints:
    """The most uncertain `rows` of each slide, so that one odd slide cannot fill the list."""
    rows = rows[np.argsort(slides[rows], kind="stable")]
    by_slide = np.split(rows, np.flatnonzero(np.diff(slides[rows])) + 1)
    each = max(size, math.ceil(_SHORTLIST * size / len(by_slide)))
    tops = [
        own[np.argpartition(uncertainty[own], -each)[-each:]] if len(own) > each else own
        for own in by_slide
    ]
    listed = np.concatenate(tops)
    most = 2 * _SHORTLIST * size
    return np.sort(listed[np.argsort(-uncertainty[listed], kind="stable")[:most]])
