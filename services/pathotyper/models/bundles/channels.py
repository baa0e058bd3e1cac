"""Fluorescence as a network sees it, in training and in analysis alike."""

from collections.abc import Sequence

import numpy as np

from pathotyper.core.arrays import Bytes, Floats, Ints
from pathotyper.errors import BundleRejected

NUCLEAR = "nuclear"
"""In a manifest's channels: the nuclear stain, whichever dye that is."""
BRIGHT_DENSITY = 1.6
"""The optical density at which the top of a channel's range is shown."""

_PERCENTILES = (1, 99.8)
_MIN_RANGE_IN_NOISE = 10


def channel_ranges(sample: Floats | Ints) -> Floats:
    """Return the (c, 2) dark and bright levels of each channel of one slide.

    `sample` is (..., width, c): the whole image, or patches of its tissue, at the model's pixel
    size. Ranges taken block by block would give one cell another outline in each block.
    """
    values = np.nan_to_num(np.asarray(sample, dtype=np.float32), posinf=0, neginf=0)
    channels = values.shape[-1]
    dark, bright = np.percentile(values.reshape(-1, channels), _PERCENTILES, axis=0)
    # A channel that holds next to nothing must not have its noise stretched into nuclei.
    noise = np.median(np.abs(np.diff(values, axis=-2)).reshape(-1, channels), axis=0)
    span = np.maximum(bright - dark, _MIN_RANGE_IN_NOISE * noise)
    peak = values.reshape(-1, channels).max(axis=0) - dark
    return np.stack([dark, dark + np.select([span > 0, peak > 0], [span, peak], 1)], axis=1)


def normalise_channels(planes: Floats | Ints, ranges: Floats) -> Bytes:
    """Turn (h, w, c) intensities into a network's input, given the slide's `channel_ranges`.

    Signal is shown as a stain would absorb light. So nothing is white, as is all that lies beyond
    a slide, and what is far brighter than the range keeps its shape.
    """
    dark, bright = np.asarray(ranges, dtype=np.float32).T
    signal = np.fmax((np.asarray(planes, dtype=np.float32) - dark) / (bright - dark), 0)
    return np.asarray(255 * np.exp(-BRIGHT_DENSITY * signal) + 0.5, dtype=np.uint8)


def marker_positions(markers: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return where each wanted channel stands among a panel's markers, whose first is nuclear."""
    known = {marker.casefold(): position for position, marker in enumerate(markers)} | {NUCLEAR: 0}
    if missing := [marker for marker in wanted if marker.casefold() not in known]:
        raise BundleRejected(f"The nucleus model reads {missing[0]}. Give a panel that has it.")
    return [known[marker.casefold()] for marker in wanted]
