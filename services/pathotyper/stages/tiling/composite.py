"""Fluorescence in colour, for the report and the viewer."""

from collections.abc import Sequence

import cv2
import numpy as np

from pathotyper.analysis import Channel
from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box
from pathotyper.slides import Region, Scene
from pathotyper.slides.colours import Samples

_COLOURS = ("#2848d8", "#00d000", "#e000e0", "#e0c000", "#00c8c8", "#e05000")
"""Nuclei are blue. The next two stay apart for colour-blind readers."""


def channel_colours(count: int) -> list[str | None]:
    """Return a colour for each channel.

    A single one is grey, and only the first few get one, since more would only blur.
    """
    return ["#ffffff"] if count == 1 else [*_COLOURS, *[None] * count][:count]


def composite(planes: Samples, channels: Sequence[Channel]) -> Rgb:
    """Return the sum of the coloured channels, each stretched from its dark to its bright level."""
    shown = [channel for channel in channels if channel.colour]
    dark, bright = np.array([(c.dark, c.bright) for c in shown], np.float32).T
    signal = ((planes[..., : len(shown)].astype(np.float32) - dark) / (bright - dark)).clip(0, 1)
    colours = np.array([list(bytes.fromhex(str(c.colour)[1:])) for c in shown], np.float32)
    return np.asarray(cv2.convertScaleAbs(signal @ colours), np.uint8)


def read_composite(scene: Scene, channels: Sequence[Channel], box: Box, mpp: float) -> Region:
    indices = [channel.index for channel in channels if channel.colour]
    planes, unreadable = scene.read_channels(box, mpp, indices)
    return Region(composite(planes, channels), unreadable)
