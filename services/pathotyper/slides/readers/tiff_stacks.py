"""Which pages of a TIFF's image are its scenes, channels and focal planes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from tifffile import TiffPageSeries

from pathotyper.core.arrays import Ints
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, Placement
from pathotyper.slides.colours import Samples, colour_order
from pathotyper.slides.readers.tiff_colours import colours_of
from pathotyper.slides.readers.tiff_metadata import Description
from pathotyper.slides.readers.tiff_pixels import stored_level
from pathotyper.slides.scan import MAX_CHANNELS, Channels, Scan, StoredLevel


def scans_of(levels: list[TiffPageSeries], description: Description) -> list[Scan]:
    """Return the scenes of one image, given its levels."""
    page, stacks = levels[0].keyframe, _stacks(levels[0])
    in_focus: list[int] = stacks[:, stacks.shape[1] // 2].tolist()
    # Colour pages are scenes, and grey ones channels.
    grey = page.samplesperpixel == 1
    scenes = [in_focus[:MAX_CHANNELS]] if grey else [[index] for index in in_focus]
    colours = colours_of(page, len(scenes[0]), description)
    if len(scenes[0]) == 3 and colours.model == "RGB":
        order = colour_order(description.channel_names, page.dtype) or ()
        scenes = [[scenes[0][index] for index in order]]
    return [
        Scan(
            [stored_level(level, pages) for level in levels],
            colours,
            description.size,
            description.fluorescent,
            description.name,
            _channels(levels, stacks, description.channel_names) if grey else None,
            Placement(description.corner_px),
        )
        for pages in scenes
    ]


def _stacks(series: TiffPageSeries) -> Ints:
    """The indices of a series' pages, with a column for each focal plane. Of a time series, this
    takes the start."""
    page, axes = series.keyframe, list(zip(series.axes, series.shape, strict=True))
    if page.imagedepth > 1 or series.is_truncated:
        raise SlideRejected("The TIFF holds a stack in a single page. Export it to OME-TIFF.")
    # The last axes lie within a page, where Bio-Formats may call the colours channels.
    while math.prod(count for _, count in axes) > len(series):
        axes.pop()
    indices = np.arange(len(series)).reshape([count for _, count in axes])
    indices = indices[tuple(slice(1 if axis == "T" else None) for axis, _ in axes)]
    for position, (axis, count) in enumerate(axes):
        if axis == "Z":
            return np.moveaxis(indices, position, -1).reshape(-1, count)
    return np.reshape(indices, (-1, 1))


def _channels(levels: list[TiffPageSeries], stacks: Ints, names: tuple[str, ...]) -> Channels:
    def pyramid(indices: Sequence[int]) -> list[StoredLevel]:
        return [
            _projected([stored_level(level, pages) for pages in stacks[list(indices)].T.tolist()])
            for level in levels
        ]

    names = names if len(names) == len(stacks) else ("",) * len(stacks)
    return Channels(names, np.dtype(levels[0].keyframe.dtype), pyramid)


def _projected(planes: Sequence[StoredLevel]) -> StoredLevel:
    def decode(tile: Box) -> Samples | None:
        scanned = [samples for plane in planes if (samples := plane.decode(tile)) is not None]
        return reduce(np.maximum, scanned) if scanned else None

    return replace(planes[0], decode=decode)
