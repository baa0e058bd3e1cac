"""What a format's reader finds in a file, before any pixel is decoded."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, PixelSize, Placement
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.pixel_size import is_plausible

MAX_SIDE_PX = 1_000_000
MAX_PX = 250 * 10**9
"""A whole glass slide at 0.1 µm has 190 gigapixels."""
MAX_CHANNELS = 6
"""Of a fluorescence scan, for its overview."""
MAX_PIECE_PX = 200_000_000
"""The most that is decoded at once: a whole PNG or JPEG, or one tile or strip of a TIFF."""
_MAX_PIECE_BYTES = 2**31

_ASSOCIATED_NAME = re.compile(
    r"(^|[ #-])(label|macro|thumbnail|overview|preview|map|mask)( image)?$", re.IGNORECASE
)


@dataclass(frozen=True)
class StoredLevel:
    """One resolution of a scan, as a grid of tiles that decode, or fail, one by one."""

    width_px: int
    height_px: int
    tile_width_px: int
    tile_height_px: int
    decode: Callable[[Box], Samples | None]
    """The samples of one tile, given its box within the level; None where nothing was scanned."""
    stated_mpp: float | None = None
    """The level's own pixel size, if the file gives one. Only its ratio to the finest's is used."""

    def __post_init__(self) -> None:
        if not all(0 < side <= MAX_SIDE_PX for side in (self.width_px, self.height_px)):
            raise SlideRejected(
                f"The slide claims to be {self.width_px:,} × {self.height_px:,} pixels; a side "
                f"must be from 1 to {MAX_SIDE_PX:,}."
            )
        if self.width_px * self.height_px > MAX_PX:
            raise SlideRejected(
                f"The slide claims to be {self.width_px:,} × {self.height_px:,} pixels; the limit "
                f"is {MAX_PX // 10**9} gigapixels."
            )

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @property
    def tile_px(self) -> tuple[int, int]:
        return self.tile_width_px, self.tile_height_px

    def tile(self, row: int, column: int) -> Box:
        left, top = column * self.tile_width_px, row * self.tile_height_px
        whole = Box(left, top, left + self.tile_width_px, top + self.tile_height_px)
        return whole.clipped_to(Box(0, 0, self.width_px, self.height_px))


@dataclass(frozen=True)
class Channels:
    """A scan's signals, apart and as they are stored."""

    names: tuple[str, ...]
    """Header text, or empty. It is only for finding a channel."""
    dtype: np.dtype[Any]
    levels: Callable[[Sequence[int]], Sequence[StoredLevel]]
    """The pyramid of the channels with these indices."""


@dataclass(frozen=True)
class Scan:
    levels: Sequence[StoredLevel]
    """Finest first."""
    colours: Colours
    stated_size: PixelSize | None
    fluorescent: bool = False
    name: str = ""
    """Header text. It is only for telling a scan from a label, and goes no further."""
    channels: Channels | None = None
    """Given where they are stored apart."""
    placement: Placement = field(default_factory=Placement)


def check_piece(width_px: int, height_px: int, pixel_bytes: int = 0) -> None:
    area_px = width_px * height_px
    if not 0 < area_px <= MAX_PIECE_PX or area_px * pixel_bytes > _MAX_PIECE_BYTES:
        raise SlideRejected(
            f"The image claims {width_px:,} × {height_px:,} pixels in one piece; the limit is "
            f"{MAX_PIECE_PX // 10**6} megapixels or {_MAX_PIECE_BYTES // 2**30} GiB. "
            "Save it as a tiled TIFF."
        )


def without_associated(scans: Sequence[Scan]) -> list[Scan]:
    """Drop the label, macro and overview images that a file lists beside its scans.

    They are known by name or, beside a scan with a pixel size, by a much coarser one or none.
    """
    if len(scans) > 1:
        scans = [scan for scan in scans if not _ASSOCIATED_NAME.search(scan.name.strip())]
    sizes = [size.mpp for scan in scans if (size := scan.stated_size) and is_plausible(size)]
    if not sizes:
        return list(scans)
    # One slide may hold scans at both 20x and 40x.
    coarsest = 2.5 * min(sizes)
    return [scan for scan in scans if scan.stated_size and scan.stated_size.mpp <= coarsest]
