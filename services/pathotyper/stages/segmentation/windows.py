"""Running a network over a box, in windows that leave no seam."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from pathotyper.core.arrays import Bytes, Floats, Rgb
from pathotyper.errors import BundleRejected
from pathotyper.geometry import Box
from pathotyper.models.bundles import SegmenterManifest, Windowing
from pathotyper.stages.segmentation.views import View, rescaled_box

Scorer = Callable[[Iterable[Rgb]], Iterator[Sequence[Floats]]]
"""A network whose first output for each image holds scores of shape (classes, rows, columns)."""

_VOTES_PER_AXIS = 3
_TIE_BREAK = 0.1
"""The weight of a window's probabilities beside its vote. Nine of them add up to less than one."""
_NEIGHBOURS_WEIGHT = 4.0
"""The most that its neighbours add to a score. A class that is e⁴, or 55, times as likely as any
other keeps its place, however thin it is."""


class Scores(NamedTuple):
    values: Floats
    """(classes, rows, columns). The greatest wins."""
    box: Box
    """Where they lie, in squares of `step_um`."""
    step_um: float

    def classes(self, box: Box, step_um: float) -> Bytes:
        """Return the winner at the centre of each square of another grid."""
        values, ratio = self.values, step_um / self.step_um
        if ratio == 1 and box.clipped_to(self.box) == box:
            return np.asarray(values[:, *box.slices_in(self.box)].argmax(axis=0), np.uint8)
        for axis, side in ((1, 1), (2, 0)):
            centres = (np.arange(box[side], box[side + 2]) + 0.5) * ratio - 0.5 - self.box[side]
            centres = centres.clip(0, values.shape[axis] - 1)
            below, above = np.floor(centres).astype(int), np.ceil(centres).astype(int)
            share = np.expand_dims(centres - below, side)
            values = values.take(below, axis) * (1 - share) + values.take(above, axis) * share
        return np.asarray(values.argmax(axis=0), np.uint8)


def score(view: View, box: Box, network: Scorer, manifest: SegmenterManifest, vote: bool) -> Scores:
    """Score a box of `view`'s pixels, and the context around it.

    By default each place is scored once, by a window that has the network's context around it,
    and is then settled. With `vote`, nine patches that overlap by two thirds each cast a vote.
    """
    windowing = manifest.windowing
    wanted = rescaled_box(box, view.mpp, manifest.mpp)
    windows = voting_windows(wanted, windowing) if vote else windowing.windows(wanted)
    whole = Box.around(windows)
    pixels = view.rescaled(whole, manifest.mpp)
    covered = whole.coarsened(windowing.output_px)
    values = np.zeros((len(manifest.classes), covered.height, covered.width), np.float32)
    outputs = network(pixels[window.slices_in(whole)] for window in windows)
    for window, (scores, *_) in zip(windows, outputs, strict=True):
        place = window.coarsened(windowing.output_px)
        if scores.shape != (len(manifest.classes), place.height, place.width):
            raise BundleRejected("The tissue model's output does not fit its manifest.")
        if vote:
            votes = scores == scores.max(axis=0)
            values[:, *place.slices_in(covered)] += votes + _TIE_BREAK * softmax(scores, axis=0)
        else:
            kept = windowing.fresh_part(window, whole).coarsened(windowing.output_px)
            values[:, *kept.slices_in(covered)] = scores[:, *kept.slices_in(place)]
    if windowing.settling_px and not vote:
        values = _settled(values, windowing.settling_px // windowing.output_px)
    return Scores(values, covered, manifest.mpp * windowing.output_px)


def _settled(logits: Floats, radius: int) -> Floats:
    """Clear the specks where a network wavers, as voting does, but with no further pass."""
    square = (2 * radius + 1,) * 2
    nearby = np.stack([cv2.blur(chances, square) for chances in softmax(logits, axis=0)])
    return np.asarray(logits + _NEIGHBOURS_WEIGHT * nearby, np.float32)


def voting_windows(wanted: Box, windowing: Windowing) -> list[Box]:
    """Return the patches that touch a box. In the scene, one starts at every third of a patch."""
    side, unit = windowing.patch_px, windowing.output_px

    def starts(low: int, high: int) -> list[int]:
        first, last = (math.floor(edge * _VOTES_PER_AXIS / side) for edge in (low - side, high))
        every = (k * side // (_VOTES_PER_AXIS * unit) * unit for k in range(first, last + 2))
        return [start for start in every if low - side < start < high]

    lefts, tops = starts(wanted.left, wanted.right), starts(wanted.top, wanted.bottom)
    return [Box(left, top, left + side, top + side) for top in tops for left in lefts]
