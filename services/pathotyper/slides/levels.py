"""Any box of a pyramid level, assembled from its tiles."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Rgb
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides.colours import WHITE, Samples
from pathotyper.slides.scan import StoredLevel

PATCH_PX = 1024
"""Large reads go patch by patch, so that their memory follows the output."""
_CACHED_BYTES = 24 * PATCH_PX**2
"""Keeps the tiles that one row of a block's patches shares with the next."""
_LEAST_TILES, _MAX_CACHED_BYTES = 8, 128 * 2**20
"""A camera's frames are large, and a row of patches lies across two rows of four."""


class Region(NamedTuple):
    pixels: Samples
    unreadable: list[Box]
    """The parts that could not be decoded, which are blank. In the plane of the box asked for."""


class Level(NamedTuple):
    box: Box
    read: Callable[[Box], Region]
    """Takes a box that lies within the level."""
    patch_width_px: int
    """Wide enough that a strip is not decoded anew for each patch along it."""
    blank: Callable[[Box], Samples]
    """What stands for a box in which nothing was scanned."""

    def patches(self, box: Box, across: float, down: float) -> Iterator[Box]:
        """Cut up a box of pixels that each span `across` by `down` of this level's."""
        width = min(box.width, math.ceil(self.patch_width_px / across))
        height = math.ceil(PATCH_PX**2 / (width * across * down))
        for top in range(box.top, box.bottom, height):
            for left in range(box.left, box.right, width):
                yield Box(left, top, left + width, top + height).clipped_to(box)


def white(box: Box) -> Rgb:
    return np.full((box.height, box.width, 3), WHITE, np.uint8)


def decode_tile(stored: StoredLevel, tile: Box) -> Samples | None:
    """Decode one tile. Raises ValueError for any damage, whatever the codec's own exception is."""
    try:
        samples = stored.decode(tile)
    except (MemoryError, SlideRejected):
        raise
    except Exception as error:
        raise ValueError("damaged tile") from error
    if samples is None:
        return None
    if samples.shape[0] < tile.height or samples.shape[1] < tile.width:
        raise ValueError("short tile")
    return np.atleast_3d(samples)[: tile.height, : tile.width]


def assembled(
    stored: StoredLevel,
    convert: Callable[[Samples], Samples],
    blank: Callable[[Box], Samples] = white,
) -> Level:
    tile_width, tile_height = stored.tile_width_px, stored.tile_height_px
    nothing = blank(Box(0, 0, 1, 1))
    tile_bytes = tile_width * tile_height * nothing.nbytes
    cached_bytes = max(_CACHED_BYTES, min(_LEAST_TILES * tile_bytes, _MAX_CACHED_BYTES))

    @lru_cache(maxsize=math.ceil(cached_bytes / tile_bytes))
    def tile_pixels(tile: Box) -> Samples | None:
        try:
            samples = decode_tile(stored, tile)
        except ValueError:
            return None
        return blank(tile) if samples is None else convert(samples)

    def read(box: Box) -> Region:
        region = Region(np.empty((box.height, box.width, nothing.size), nothing.dtype), [])
        for row in range(box.top // tile_height, math.ceil(box.bottom / tile_height)):
            for column in range(box.left // tile_width, math.ceil(box.right / tile_width)):
                tile = stored.tile(row, column)
                part = tile.clipped_to(box)
                if (pixels := tile_pixels(tile)) is None:
                    region.pixels[part.slices_in(box)] = nothing
                    region.unreadable.append(part)
                else:
                    region.pixels[part.slices_in(box)] = pixels[part.slices_in(tile)]
        return region

    return Level(
        Box(0, 0, stored.width_px, stored.height_px), read, max(PATCH_PX, tile_width), blank
    )


def binned(level: Level, factor: int) -> Level:
    """Return a coarser level, whose pixels are the means of squares of `factor` pixels a side."""

    def read(box: Box) -> Region:
        region = Region(level.blank(box), [])
        for patch in level.patches(box, factor, factor):
            squares = Box(*(edge * factor for edge in patch))
            stored = squares.clipped_to(level.box)
            pixels, unreadable = level.read(stored)
            if stored != squares:
                below, beside = squares.height - stored.height, squares.width - stored.width
                pixels = np.pad(pixels, ((0, below), (0, beside), (0, 0)), mode="edge")
            size = (patch.width, patch.height)
            means = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            region.pixels[patch.slices_in(box)] = np.atleast_3d(means)
            region.unreadable.extend(covering(lost, factor, factor) for lost in unreadable)
        return region

    return Level(covering(level.box, factor, factor), read, level.patch_width_px, level.blank)


def covering(box: Box, across: float, down: float) -> Box:
    """Return the least box that covers `box` in a plane of pixels `across` by `down` as large."""
    left, top = math.floor(box.left / across), math.floor(box.top / down)
    return Box(left, top, math.ceil(box.right / across), math.ceil(box.bottom / down))
