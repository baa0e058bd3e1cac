"""An imported HoVer-Net's outputs, as the maps that our own networks give."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Floats, Rgb
from pathotyper.geometry import Box
from pathotyper.models.bundles import NucleiManifest
from pathotyper.stages.nuclei.detection import Maps

_SLOPE_SIGMA_UM = 0.4
_STEEPEST_FALL_PER_UM = 0.1
_NARROWEST_MARKER_UM = 1.0


def infer_hovernet(
    network: Callable[[Iterable[Rgb]], Iterable[Sequence[Floats]]],
    pixels: Rgb,
    held: Box,
    boxes: Sequence[Box],
    manifest: NucleiManifest,
) -> tuple[Maps, Box]:
    """Run a HoVer-Net over the boxes, and return what `windows.infer` does.

    The patches lie on one grid over the whole scene, so the blocks on both sides of a seam see the
    same maps there.
    """
    assert manifest.hovernet is not None
    side, margin = manifest.hovernet.inner_px, manifest.hovernet.context_px
    searched = [box.grown(round(manifest.HOVERNET_REACH_UM / manifest.mpp)) for box in boxes]
    places = {
        (left, top)
        for squares in (box.coarsened(side) for box in searched)
        for top in range(squares.top * side, squares.bottom * side, side)
        for left in range(squares.left * side, squares.right * side, side)
    }
    squares = [Box(left, top, left + side, top + side) for left, top in places]
    outputs = list(network(pixels[square.grown(margin).slices_in(held)] for square in squares))
    whole = Box.around(searched)
    joined = np.zeros((whole.height, whole.width, 3 + outputs[0][2].shape[2]), np.float32)
    for square, (foreground, hover, activations) in zip(squares, outputs, strict=True):
        shared = square.clipped_to(whole)
        layers = np.dstack([foreground, *hover, activations])
        joined[shared.slices_in(whole)] = layers[shared.slices_in(square)]
    inside = joined[..., 0] >= manifest.decoding.foreground
    heat, offsets = _towards_markers(_markers(inside, joined[..., 1:3], manifest.mpp))
    return Maps(joined[..., 0], heat, offsets, joined[..., 3:]), whole


def _markers(inside: Bools, hover: Floats, mpp: float) -> Bools:
    """One piece for each nucleus. Both maps rise from -1 to 1 across it, and fall at its border.

    The authors scale the slopes to each tile's range. These are absolute, so that a nucleus does
    not depend on its block.
    """
    smooth = cv2.GaussianBlur(hover, (0, 0), _SLOPE_SIGMA_UM / mpp)
    slopes = np.gradient(smooth[..., 0], mpp, axis=1), np.gradient(smooth[..., 1], mpp, axis=0)
    rising = inside & (np.minimum(*slopes) > -_STEEPEST_FALL_PER_UM)
    disc = cv2.getStructuringElement(
        cv2.MORPH_ELLIPSE, (round(_NARROWEST_MARKER_UM / mpp) | 1,) * 2
    )
    return np.asarray(cv2.morphologyEx(rising.view(np.uint8), cv2.MORPH_OPEN, disc), bool)


def _towards_markers(markers: Bools) -> tuple[Floats, Floats]:
    """A heat of 1 at each marker's most central pixel, and the way there from every pixel."""
    heat = np.zeros(markers.shape, np.float32)
    if not markers.any():
        return heat, np.zeros((2, *markers.shape), np.float32)
    _, nearest = cv2.distanceTransformWithLabels((~markers).view(np.uint8), cv2.DIST_L2, 5)
    places, owners = np.argwhere(markers)[:, ::-1], np.asarray(nearest, np.int32)[markers] - 1
    sizes = np.bincount(owners)
    centroids = np.column_stack([np.bincount(owners, axis) / sizes for axis in places.T])
    # Rounded, so that a tie falls the same way wherever the block's corner is.
    order = np.lexsort((np.hypot(*(places - centroids[owners]).T).round(6), owners))
    centres = places[order[np.cumsum(sizes) - sizes]]
    heat[centres[:, 1], centres[:, 0]] = 1
    ways = (
        np.moveaxis(centres[np.asarray(nearest, np.int32) - 1], 2, 0) - np.indices(heat.shape)[::-1]
    )
    return heat, ways.astype(np.float32)
