"""Views of a cell as another laboratory, scanner and section might have shown it."""

import cv2
import numpy as np
import torch
from torch import Tensor

from pathotyper.core.arrays import Bools, Bytes, Floats, Rgb
from pathotyper.stages.nuclei.appearance import CONTEXT_STEP, VIEW_PX
from pathotyper.training.networks.colour import blur, compress, refocus, relight, restain, uniform

_ZOOM = 0.3
"""The greatest change of size, on a log scale. Cells shrink unequally between laboratories."""
_SHRINK = 0.6
"""Half of the epithelium is shrunk further, to stand for sheets of very small cells."""
_SHIFT_PX = 0.8
_COLOUR_STRENGTH = 0.65
"""Milder than for outlines, since the hue of its cytoplasm helps to tell a plasma cell."""
_THICKNESS = (-0.6, 1.0)
"""Of a quarter of the sections, on a log scale. In a thick one, packed lymphocytes turn black."""
_BLUR_PX = (0.8, 1.6)
"""For a tenth of the close views. Anything softer is left out as out of focus."""


def warped_views(
    images: list[Rgb], centres_px: Floats, shrinkable: Bools, random: np.random.Generator
) -> Bytes:
    """Cut each cell's views as `cell_views` does, but turned, mirrored and resized at random."""
    count, wide_px = len(images), VIEW_PX * CONTEXT_STEP
    angles = random.uniform(0, 2 * np.pi, count)
    turns = np.stack([np.cos(angles), -np.sin(angles), np.sin(angles), np.cos(angles)], axis=1)
    zooms = random.triangular(-_ZOOM, 0, _ZOOM, (count, 1)) + random.normal(0, 0.04, (count, 2))
    zooms += (shrinkable * random.uniform(-_SHRINK, _SHRINK, count).clip(min=0))[:, None]
    mirrors = np.stack([random.choice((-1, 1), count), np.ones(count)], axis=1)
    maps = turns.reshape(count, 2, 2) * (np.exp(zooms) * mirrors)[:, None]
    middles = centres_px - 0.5 + random.uniform(-_SHIFT_PX, _SHIFT_PX, (count, 2))

    def affine(side_px: int) -> Floats:
        return np.dstack([maps, middles - maps.sum(axis=2) * (side_px - 1) / 2])

    def warp(image: Rgb, matrix: Floats, side_px: int, method: int) -> Rgb:
        flags, size = method | cv2.WARP_INVERSE_MAP, (side_px, side_px)
        return np.asarray(cv2.warpAffine(image, matrix, size, None, flags, cv2.BORDER_REFLECT))

    views = np.empty((count, 2, VIEW_PX, VIEW_PX, 3), np.uint8)
    for view, image, close, wide in zip(
        views, images, affine(VIEW_PX), affine(wide_px), strict=True
    ):
        view[0] = warp(image, close, VIEW_PX, cv2.INTER_CUBIC)
        whole = warp(image, wide, wide_px, cv2.INTER_NEAREST)
        view[1] = cv2.resize(whole, (VIEW_PX, VIEW_PX), interpolation=cv2.INTER_AREA)
    return views


def restained_views(views: Bytes) -> Tensor:
    """Vary the colours of both views alike, and some close views' focus and compression."""
    images = torch.from_numpy(views).flatten(1, 2).permute(0, 3, 1, 2).contiguous() / 255
    thick = images[::4]
    thick **= torch.exp(uniform(thick, *_THICKNESS))
    images = relight(restain(images, _COLOUR_STRENGTH), _COLOUR_STRENGTH)
    soft = images[: len(images) // 10, :, :VIEW_PX]
    soft[...] = blur(soft, uniform(soft, *_BLUR_PX))
    close = images[: len(images) // 2, :, :VIEW_PX]
    close[...] = compress(refocus(close))
    return (255 * images).permute(0, 2, 3, 1).reshape(views.shape)
