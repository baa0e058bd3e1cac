"""From a block's pixels to its tissue classes."""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import NO_HOST, OUTSIDE, UNREADABLE, BlockPixels, TissueLabels
from pathotyper.core.arrays import Bytes
from pathotyper.geometry import Box, Frame
from pathotyper.models.bundles import TissueManifest
from pathotyper.models.bundles.manifest import OUT_OF_FOCUS
from pathotyper.stages.segmentation.blur import out_of_focus
from pathotyper.stages.segmentation.classes import SegmentsTissue, element_px
from pathotyper.stages.segmentation.masks import has_class, spread_classes
from pathotyper.stages.segmentation.views import View

HOST_REACH_UM = 8.0
"""How far into the glass a nucleus may lie and still belong to the tissue beside it."""
MAX_SPECK_UM2 = 200.0
"""Dust this small can pass for tissue, and then for a nucleus in it."""
MARK_FRINGE_UM = 4.0
"""Ink thins out towards its edge, where the network takes it for tissue."""


def label_block(
    block: BlockPixels,
    frame: Frame,
    scene: Box,
    region_um: BaseGeometry | None,
    segmenter: SegmentsTissue,
    min_focus: float = 0,
) -> TissueLabels:
    """Classify the tissue of a block's core. `scene` is the whole scene, in working pixels.

    An element that the edge of the scene or of the region crosses keeps its class, since the
    tissue map is later cut along the edge itself.
    """
    manifest, step_px = segmenter.manifest, element_px(frame.mpp)
    step_um = step_px * frame.mpp
    rim = round(HOST_REACH_UM / step_um) + round(MARK_FRINGE_UM / step_um)
    seen = scene.clipped_to(frame.padded)
    view = View(block.pixels[seen.slices_in(frame.padded)], seen, frame.mpp)
    classes = segmenter.classify(view, frame.core, rim)
    _widen_marks(classes, step_um, manifest)
    core = frame.core.coarsened(step_px)
    padded = core.grown(rim)
    hosts = find_hosts(classes, step_um, manifest)[core.slices_in(padded)]
    classes = classes[core.slices_in(padded)]

    if min_focus:
        blurred = out_of_focus(view, frame.core, min_focus)
        kept = map(manifest.classes.index, (manifest.background, *manifest.marks))
        hosts[blurred] = NO_HOST
        blurred &= ~has_class(classes, kept)
        classes[blurred] = manifest.with_blur().classes.index(OUT_OF_FOCUS)
    for box in block.unreadable.tolist():
        classes[Box(*box).coarsened(step_px).clipped_to(core).slices_in(core)] = UNREADABLE
    outside = np.ones(classes.shape, dtype=bool)
    outside[scene.coarsened(step_px).clipped_to(core).slices_in(core)] = False
    if region_um is not None:
        rows, columns = np.mgrid[core.top : core.bottom, core.left : core.right]
        x_um, y_um = (columns + 0.5) * step_um, (rows + 0.5) * step_um
        hosts[~shapely.intersects_xy(region_um, x_um, y_um)] = NO_HOST
        near = region_um & shapely.box(*np.multiply(core.grown(1), step_um).tolist())
        outside |= ~shapely.intersects_xy(near.buffer(step_um / np.sqrt(2)), x_um, y_um)
    classes[outside] = OUTSIDE
    hosts[outside | (classes == UNREADABLE)] = NO_HOST
    return TissueLabels(classes, hosts)


def find_hosts(classes: Bytes, step_um: float, manifest: TissueManifest) -> Bytes:
    """Return each analysed class where it lies, and spread over the background next to it."""
    analysed = [manifest.classes.index(name) for name in manifest.analysed]
    background = classes == manifest.classes.index(manifest.background)
    is_host = has_class(classes, analysed)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(is_host.view(np.uint8))
    is_host &= stats[np.asarray(pieces, np.int32), cv2.CC_STAT_AREA] * step_um**2 > MAX_SPECK_UM2
    return spread_classes(classes, is_host, background, round(HOST_REACH_UM / step_um))


def _widen_marks(classes: Bytes, step_um: float, manifest: TissueManifest) -> None:
    for code in map(manifest.classes.index, manifest.marks):
        marked = (classes == code).astype(np.uint8)
        steps = round(MARK_FRINGE_UM / step_um)
        classes[cv2.dilate(marked, np.ones((3, 3), np.uint8), iterations=steps) > 0] = code
