"""One scanned area, readable at any resolution."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box, Extent, PixelSize
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.levels import Level, Region, assembled, binned, covering
from pathotyper.slides.reductions import level_reductions
from pathotyper.slides.samples import brightest_sample, samples_as_channels
from pathotyper.slides.scan import Channels, Scan, StoredLevel

_LEVEL_TOLERANCE = 1.02
"""A level this little coarser than the request serves it: 0.506 µm will do for 0.5."""


class Scene:
    """One scanned area of a slide.

    `brightfield` is False where the file says fluorescence, or its channels are not colours.
    """

    def __init__(self, scan: Scan, pixel_size: PixelSize) -> None:
        full = scan.levels[0]
        self.extent = Extent(full.width_px, full.height_px, pixel_size)
        self.brightfield = scan.colours.has_hues and not scan.fluorescent
        self.fluorescent = scan.fluorescent
        self.placement = scan.placement
        self.has_pyramid = len(scan.levels) > 1
        self._scan = scan
        self._reductions = level_reductions(scan.levels)
        self._levels = [assembled(stored, self._to_rgb) for stored in scan.levels]
        self._chosen: tuple[tuple[int, ...], list[Level]] = (), []

    @cached_property
    def channels(self) -> Channels:
        return self._scan.channels or samples_as_channels(self._scan)

    def read(self, box: Box, mpp: float) -> Region:
        """Read the pixels of `box`, in the plane of the scene resampled to `mpp`.

        They are white beyond the scene. A pixel has the same value whichever box it is read in.
        """
        return self._read(self._levels, box, mpp, self._scan.colours.to_srgb, _resampled)

    def glance(self, box: Box, mpp: float) -> Region:
        """Read a box for display, at half the cost of `read`.

        It may be out of place by up to half a pixel.
        """
        return self._read(self._levels, box, mpp, self._scan.colours.to_srgb, _averaged)

    def read_channels(self, box: Box, mpp: float, indices: Sequence[int]) -> Region:
        """Read a box of these `channels` as they are stored, with 0 beyond the scene.

        The box is as for `read`. A focus stack gives its brightest value at each place.
        """
        if self._chosen[0] != tuple(indices):
            zeros = partial(_zeros, len(indices))
            levels = [assembled(each, _finite, zeros) for each in self.channels.levels(indices)]
            self._chosen = tuple(indices), levels
        pixels, unreadable = self._read(self._chosen[1], box, mpp, np.asarray, _resampled)
        dtype = self.channels.dtype
        if dtype.kind in "iu":
            pixels = np.rint(pixels, out=pixels).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        return Region(pixels.astype(dtype.newbyteorder("="), copy=False), unreadable)

    def release(self) -> None:
        """Free the cached tiles. They lie in a cycle, which Python may take long to collect."""
        self._levels, self._chosen = [], ((), [])

    def _read(
        self,
        levels: Sequence[Level],
        box: Box,
        mpp: float,
        finish: Callable[[Samples], Samples],
        scale: Callable[[Level, Box, float, float], Region],
    ) -> Region:
        region = Region(levels[0].blank(box), [])
        inside = box.clipped_to(self.extent.box_at(mpp))
        if inside.area == 0:
            return region
        level, across, down = self._level_for(levels, mpp)
        for patch in level.patches(inside, across, down):
            pixels, unreadable = scale(level, patch, across, down)
            region.pixels[patch.slices_in(box)] = finish(pixels)
            region.unreadable.extend(lost for lost in unreadable if lost.area)
        for lost in region.unreadable:
            region.pixels[lost.slices_in(box)] = level.blank(lost)
        return region

    def _level_for(self, levels: Sequence[Level], mpp: float) -> tuple[Level, float, float]:
        """The level to read, and how many of its pixels an output pixel spans across and down."""
        size = self.extent.pixel_size
        for index in reversed(range(len(levels))):
            level, (x, y) = levels[index], self._reductions[index]
            across, down = mpp / (size.x_um * x), mpp / (size.y_um * y)
            if min(across, down) * _LEVEL_TOLERANCE >= 1:
                break
        # Means are far cheaper than the filter, and alias little if it still has half the work.
        factor = int(min(across, down) / 2)
        if factor > 1:
            return binned(level, factor), across / factor, down / factor
        return level, across, down

    def _to_rgb(self, samples: Samples) -> Rgb:
        return self._scan.colours.to_rgb(samples, lambda: self._brightest)

    @cached_property
    def _brightest(self) -> float:
        return brightest_sample(self._scan)


def resample(image: Rgb, from_mpp: float, to_mpp: float) -> Rgb:
    """Return an image at another pixel size, exactly as `Scene.read` would give it from a file."""
    height, width = image.shape[:2]
    level = StoredLevel(width, height, width, height, lambda tile: image)
    scene = Scene(Scan([level], Colours(), None), PixelSize(from_mpp, from_mpp))
    return scene.read(scene.extent.box_at(to_mpp), to_mpp).pixels


def _zeros(channels: int, box: Box) -> Samples:
    return np.zeros((box.height, box.width, channels), np.float32)


def _finite(samples: Samples) -> Samples:
    return np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)


def _resampled(level: Level, box: Box, across: float, down: float) -> Region:
    if across == down == 1 and box.clipped_to(level.box) == box:
        return level.read(box)
    # Numba takes half a second to import, which a caller who only opens slides should not pay.
    from pathotyper.slides.filtering import filtered, filtered_channels, taps

    columns = taps(box.left, box.right, across, level.box.width)
    rows = taps(box.top, box.bottom, down, level.box.height)
    pixels, unreadable = level.read(Box(columns.start, rows.start, columns.stop, rows.stop))
    lost = [covering(part, across, down).clipped_to(box) for part in unreadable]
    apply = filtered if pixels.dtype == np.uint8 else filtered_channels
    return Region(apply(pixels, columns, rows), lost)


def _averaged(level: Level, box: Box, across: float, down: float) -> Region:
    left, top, right, bottom = np.rint(np.multiply(box, (across, down) * 2)).astype(int).tolist()
    left, top = min(left, level.box.right - 1), min(top, level.box.bottom - 1)
    stored = Box(left, top, max(right, left + 1), max(bottom, top + 1)).clipped_to(level.box)
    pixels, _ = level.read(stored)
    return Region(cv2.resize(pixels, (box.width, box.height), interpolation=cv2.INTER_AREA), [])
