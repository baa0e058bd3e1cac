"""From a block's pixels to its tissue classes."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.arrays import Bools, Bytes, Floats, Rgb
from pathotyper.bundles import TissueManifest
from pathotyper.geometry import Box, Frame
from pathotyper.workspace import NO_HOST, OUTSIDE, UNREADABLE, BlockPixels, TissueLabels

HOST_REACH_UM = 8.0
"""How far into the glass a nucleus may lie and still belong to the tissue beside it."""
MARK_FRINGE_UM = 4.0
"""Ink thins out towards its edge, where the network takes it for tissue."""

Scorer = Callable[[Rgb], Sequence[Floats]]
"""A network whose first output holds scores of shape (classes, rows, columns)."""


def label_block(
    block: BlockPixels,
    frame: Frame,
    scene: Box,
    region_um: BaseGeometry | None,
    network: Scorer,
    manifest: TissueManifest,
) -> TissueLabels:
    """The labels of a block's core. `scene` is the whole scene, in working pixels.

    An element that the edge of the scene or of the region crosses keeps its class, since the
    tissue map is later cut along the edge itself.
    """
    classes = classify(_mirrored_beyond(scene, block.pixels, frame), frame.mpp, network, manifest)
    step_px = frame.padded.width // classes.shape[1]
    step_um = step_px * frame.mpp
    _widen_marks(classes, step_um, manifest)
    padded = elements_under(frame.padded, step_px)
    core = elements_under(frame.core, step_px)
    hosts = find_hosts(classes, step_um, manifest)[core.slices_in(padded)]
    classes = classes[core.slices_in(padded)]

    for box in block.unreadable.tolist():
        classes[elements_under(Box(*box), step_px).clipped_to(core).slices_in(core)] = UNREADABLE
    outside = np.ones(classes.shape, dtype=bool)
    outside[elements_under(scene, step_px).clipped_to(core).slices_in(core)] = False
    if region_um is not None:
        rows, columns = np.mgrid[core.top : core.bottom, core.left : core.right]
        x_um, y_um = (columns + 0.5) * step_um, (rows + 0.5) * step_um
        hosts[~shapely.intersects_xy(region_um, x_um, y_um)] = NO_HOST
        near = region_um & shapely.box(*np.multiply(core.grown(1), step_um).tolist())
        outside |= ~shapely.intersects_xy(near.buffer(step_um / np.sqrt(2)), x_um, y_um)
    classes[outside] = OUTSIDE
    hosts[outside | (classes == UNREADABLE)] = NO_HOST
    return TissueLabels(classes, hosts)


def classify(image: Rgb, mpp: float, network: Scorer, manifest: TissueManifest) -> Bytes:
    """The most likely class of each of the network's output squares."""
    scale = mpp / manifest.mpp
    reduced = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    classes: Bytes = network(np.asarray(reduced, np.uint8))[0].argmax(axis=0).astype(np.uint8)
    return classes


def find_hosts(classes: Bytes, step_um: float, manifest: TissueManifest) -> Bytes:
    """Each analysed class where it lies, and spread over the background next to it."""
    analysed = [manifest.classes.index(name) for name in manifest.analysed]
    background = classes == manifest.classes.index(manifest.background)
    hosts = np.where(has_class(classes, analysed), classes, NO_HOST).astype(np.uint8)
    for _ in range(round(HOST_REACH_UM / step_um)):
        # NO_HOST is the greatest value, so the least neighbour is a host wherever there is one.
        neighbour = cv2.erode(hosts, np.ones((3, 3), np.uint8))
        np.copyto(hosts, neighbour, where=background & (hosts == NO_HOST))
    return hosts


def has_class(classes: Bytes, codes: Iterable[int]) -> Bools:
    """Where the class is one of `codes`."""
    found: Bools = np.isin(np.arange(256), list(codes))[classes]
    return found


def _widen_marks(classes: Bytes, step_um: float, manifest: TissueManifest) -> None:
    for code in map(manifest.classes.index, manifest.marks):
        marked = (classes == code).astype(np.uint8)
        steps = round(MARK_FRINGE_UM / step_um)
        classes[cv2.dilate(marked, np.ones((3, 3), np.uint8), iterations=steps) > 0] = code


def _mirrored_beyond(scene: Box, pixels: Rgb, frame: Frame) -> Rgb:
    """White beyond the scene would make the network see a tissue edge that is not there."""
    padded = frame.padded
    seen = scene.clipped_to(padded)
    margins = (
        seen.top - padded.top,
        padded.bottom - seen.bottom,
        seen.left - padded.left,
        padded.right - seen.right,
    )
    mirrored = cv2.copyMakeBorder(pixels[seen.slices_in(padded)], *margins, cv2.BORDER_REFLECT)
    return np.asarray(mirrored, np.uint8)


def elements_under(box: Box, step_px: int) -> Box:
    """The squares of `step_px` that a box of working pixels touches."""
    left, top, right, bottom = box
    return Box(left // step_px, top // step_px, -(-right // step_px), -(-bottom // step_px))
