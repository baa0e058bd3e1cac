"""A second look at each nucleus: its cytoplasm, and the tissue around it."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathotyper.core.arrays import Bytes, Floats, Ints, Rgb
from pathotyper.models.bundles.network import Network

VIEW_PX = 32
CONTEXT_STEP = 3
"""The wide view is this many times coarser than the close one, and so just fits a block's halo."""

_CPU_BATCH = 32


def cell_views(pixels: Rgb, centres_px: Floats, peaks: Ints) -> Bytes:
    """Return each cell's close view and then its wide view, as (n, 2, 32, 32, 3).

    The wide view lies around the peak, which is always in the block's core. A centre may not be.
    """
    reach = VIEW_PX * CONTEXT_STEP // 2
    blurred = cv2.blur(pixels, (CONTEXT_STEP, CONTEXT_STEP))
    close = _squares(pixels, centres_px.round().astype(int) - VIEW_PX // 2, step=1)
    wide = _squares(np.asarray(blurred), peaks - reach + CONTEXT_STEP // 2 + 1, CONTEXT_STEP)
    return np.stack([close, wide], axis=1)


def describe_appearance(network: Network, views: Bytes) -> Floats:
    """Return the cell network's (n, k) activations."""
    batch = network.batch_px // (2 * VIEW_PX**2) or _CPU_BATCH
    # An empty batch cannot be run, but an empty table needs its columns.
    padded = views if len(views) else np.zeros((1, *views.shape[1:]), np.uint8)
    parts = [network.run_batch(padded[at : at + batch])[0] for at in range(0, len(padded), batch)]
    return np.concatenate(parts)[: len(views)]


def _squares(pixels: Rgb, corners: Ints, step: int) -> Bytes:
    span = (VIEW_PX - 1) * step + 1
    windows = sliding_window_view(pixels, (span, span, 3))[:, :, 0, ::step, ::step]
    left, top = corners.clip(0, np.array(windows.shape[1::-1]) - 1).T
    return np.asarray(windows[top, left])
