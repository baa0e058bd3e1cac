"""From pixels to tissue classes: the tissue model, and then its refiner where that applies."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Bytes
from pathotyper.geometry import STRIDE_PX, Box
from pathotyper.models.bundles import Models, RefinerManifest, TissueManifest
from pathotyper.models.bundles.network import load_network
from pathotyper.stages.segmentation.views import View
from pathotyper.stages.segmentation.windows import Scorer, score

ELEMENT_UM = 4.0
"""The side of the squares that get a class."""


class SegmentsTissue(Protocol):
    """A tissue model does this, and so does whatever stands in its place."""

    @property
    def manifest(self) -> TissueManifest: ...

    def classify(self, view: View, box: Box, rim: int = 0) -> Bytes: ...


class Segmenter(NamedTuple):
    network: Scorer
    first: TissueManifest
    refiner: tuple[Scorer, RefinerManifest] | None = None
    vote: bool = False

    @property
    def manifest(self) -> TissueManifest:
        """Return the manifest with the classes that `classify` gives."""
        return self.first.refined_by(self.refiner[1]) if self.refiner else self.first

    def classify(self, view: View, box: Box, rim: int = 0) -> Bytes:
        """Return the class of each element under a box of `view`, and of `rim` more around it."""
        step_px = element_px(view.mpp)
        elements, step_um = box.coarsened(step_px).grown(rim), step_px * view.mpp
        coarse = score(view, box, self.network, self.first, self.vote).classes(elements, step_um)
        if self.refiner is None:
            return coarse
        network, refiner = self.refiner
        split, added = self.first.classes.index(refiner.splits), len(refiner.classes) - 1
        classes = np.where(coarse > split, coarse + added, coarse)
        context = refiner.windowing.context_px * refiner.mpp / step_um
        for part in _boxes_around(coarse == split, elements, round(context)):
            part_px = Box(*(edge * step_px for edge in part))
            finer = score(view, part_px, network, refiner, self.vote).classes(part, step_um)
            place = part.slices_in(elements)
            np.copyto(classes[place], split + finer, where=coarse[place] == split)
        return classes


def load_segmenter(models: Models, device: str, vote: bool) -> Segmenter:
    def loaded(kind: str) -> tuple[Scorer, Any]:
        bundle = models.by_kind[kind]
        manifest = bundle.manifest
        if device == "cuda" and not vote:  # The patches that vote are of one size already.
            manifest = manifest.model_copy(update={"windowing": manifest.windowing.of_one_size()})
        return load_network(bundle, device).each, manifest

    return Segmenter(
        *loaded("tissue"), loaded("refiner") if "refiner" in models.by_kind else None, vote
    )


def element_px(mpp: float) -> int:
    """Return the side of an element in working pixels, which must divide a frame's edges."""
    sides = (side for side in range(STRIDE_PX, 0, -1) if STRIDE_PX % side == 0)
    return next((side for side in sides if side * mpp <= ELEMENT_UM), 1)


def _boxes_around(mask: Bools, box: Box, context: int) -> list[Box]:
    """One for each piece of a mask that lies in `box`, or one for all if that is less work."""
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, :4].tolist()
    left, top = box[:2]
    pieces = [Box(left + x, top + y, left + x + w, top + y + h) for x, y, w, h in stats]
    if not pieces:
        return []
    choices = (pieces, [Box.around(pieces)])
    return min(choices, key=lambda boxes: sum(each.grown(context).area for each in boxes))
