"""What only a look at some tiles can tell: the range of a scan's samples, and their number."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from pathotyper.geometry import Box
from pathotyper.slides.colours import Samples
from pathotyper.slides.levels import decode_tile
from pathotyper.slides.scan import Channels, Scan, StoredLevel

COLOUR_CHANNELS = ("red", "green", "blue")

_SAMPLED_TILES = 25
"""To find the range of samples deeper than 8 bits."""


def brightest_sample(scan: Scan) -> float:
    colour = slice(-1 if scan.colours.alpha else None)
    tiles = islice(_scattered_tiles(scan.levels[-1]), _SAMPLED_TILES)
    return max((float(np.nan_to_num(tile[..., colour]).max()) for tile in tiles), default=0)


def samples_as_channels(scan: Scan) -> Channels:
    """Return the samples of an image's pixels as its channels, for a reader that lists none."""
    first = next(_scattered_tiles(scan.levels[-1]), np.zeros((1, 1, 3), np.uint8))
    colours, count = scan.colours, first.shape[2] - bool(scan.colours.alpha)

    def decode(level: StoredLevel, indices: Sequence[int], tile: Box) -> Samples | None:
        if (samples := decode_tile(level, tile)) is None:
            return None
        if colours.model in ("YCbCr", "CMYK"):
            samples = colours.to_rgb(samples, lambda: float(first.max()))
        return samples[..., list(indices)]

    def levels(indices: Sequence[int]) -> list[StoredLevel]:
        return [replace(level, decode=partial(decode, level, indices)) for level in scan.levels]

    # ImageJ shows a channel in colour through a palette, whose indices are the intensities.
    if colours.model in ("grey", "inverted grey", "palette"):
        return Channels(("",), first.dtype, levels)
    names = ("",) * count if colours.model == "channels" else COLOUR_CHANNELS
    return Channels(names, first.dtype, levels)


def _scattered_tiles(level: StoredLevel) -> Iterator[Samples]:
    """The tiles that hold anything, in a fixed order that soon visits all parts of the level."""
    rows = math.ceil(level.height_px / level.tile_height_px)
    columns = math.ceil(level.width_px / level.tile_width_px)
    for index in np.random.default_rng(0).permutation(rows * columns):
        with contextlib.suppress(ValueError):
            samples = decode_tile(level, level.tile(*divmod(int(index), columns)))
            if samples is not None and samples.any():
                yield samples
