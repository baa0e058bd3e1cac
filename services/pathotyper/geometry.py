"""Coordinate planes, and the grid that cuts a scene into blocks.

Every plane has its origin at the top left corner of a scene's scanned area, with x to the right
and y down. Coordinates are continuous: pixel (0, 0) covers [0, 1) on each axis.

- *slide pixels*: the scan's level 0. Users give and get these.
- *micrometres*: what the stages exchange. Names end in `_um`.
- *working pixels*: the scene resampled to the assay's resolution. Blocks are cut from these.
- *block pixels*: working pixels counted from the corner of one block's halo.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats

UM2_PER_MM2 = 1e6


class Box(NamedTuple):
    """A rectangle of whole pixels. `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        """Return the smallest box that holds all of `boxes`."""
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def clipped_to(self, other: "Box") -> "Box":
        """Return the part inside `other`. Its area is 0 where they do not meet."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    def coarsened(self, step: int) -> "Box":
        """Return the squares of `step` pixels that the box touches."""
        left, top, right, bottom = self
        return Box(left // step, top // step, -(-right // step), -(-bottom // step))

    def relative_to(self, outer: "Box") -> "Box":
        """Return the same box, counted from the corner of `outer`."""
        left, top = self.left - outer.left, self.top - outer.top
        return Box(left, top, left + self.width, top + self.height)

    def slices_in(self, outer: "Box") -> tuple[slice, slice]:
        """Return the rows and columns of this box in an array that holds the pixels of `outer`.

        >>> Box(12, 25, 14, 28).slices_in(Box(10, 20, 50, 50))
        (slice(5, 8, None), slice(2, 4, None))
        """
        left, top, right, bottom = self.relative_to(outer)
        return slice(top, bottom), slice(left, right)


class PixelSize(NamedTuple):
    """The size of a level-0 pixel, which links slide pixels with micrometres."""

    x_um: float
    y_um: float

    @property
    def mpp(self) -> float:
        """Return the side of a square pixel of the same area."""
        return self.x_um if self.x_um == self.y_um else math.sqrt(self.x_um * self.y_um)

    def slide_to_um(self, xy: Floats) -> Floats:
        return np.asarray(xy * np.array(self))

    def um_to_slide(self, xy_um: Floats) -> Floats:
        return np.asarray(xy_um / np.array(self))


class Extent(NamedTuple):
    """A scene's size in slide pixels, and the size of those pixels."""

    width_px: int
    height_px: int
    pixel_size: PixelSize

    @property
    def width_um(self) -> float:
        return self.width_px * self.pixel_size.x_um

    @property
    def height_um(self) -> float:
        return self.height_px * self.pixel_size.y_um

    def box_at(self, mpp: float) -> Box:
        """Return the whole scene, once resampled to square pixels of `mpp` micrometres."""
        return Box(0, 0, max(1, round(self.width_um / mpp)), max(1, round(self.height_um / mpp)))


class Placement(NamedTuple):
    """Where a scan lies on its glass slide, from which some viewers count."""

    corner_px: tuple[int, int] = (0, 0)
    """The scanned area's corner in the whole image that OpenSlide gives."""
    centre_px: tuple[float, float] | None = None
    """The centre of the glass in slide pixels, which only NDPI states."""
    pixel_size: PixelSize | None = None
    """As the file states it."""


class Block(NamedTuple):
    """The address of one square of a scene's grid."""

    scene: int
    row: int
    column: int

    def neighbours(self) -> list["Block"]:
        """Return the eight addresses around this one, whether or not they hold tissue."""
        steps = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
        return [Block(self.scene, self.row + down, self.column + across) for down, across in steps]


class Frame(NamedTuple):
    """Where one block lies, in working pixels.

    Cores tile the scene, and a block owns the nuclei centred in its core. Its pixels cover
    `padded`, the core and a halo, which may reach beyond the scene.
    """

    core: Box
    padded: Box
    mpp: float

    def block_to_um(self, xy: Floats) -> Floats:
        return np.asarray((xy + np.array(self.padded[:2], dtype=np.float64)) * self.mpp)


STRIDE_PX = 16
"""Every frame's edges are multiples of this, so that a network's strides fall on the same pixels
however a scene is cut."""


class Grid(NamedTuple):
    """How scenes are cut: the working resolution, and a block's core and halo in its pixels."""

    mpp: float
    block_px: int
    halo_px: int

    def shape(self, extent: Extent) -> tuple[int, int]:
        """Return the numbers of rows and columns of blocks that cover a scene."""
        scene = extent.box_at(self.mpp)
        return math.ceil(scene.height / self.block_px), math.ceil(scene.width / self.block_px)

    def frame(self, block: Block, extent: Extent) -> Frame:
        """Return a block's frame.

        The last core of a row or column ends within a stride of the scene.
        """
        scene = extent.box_at(self.mpp)
        covered = Box(0, 0, *(math.ceil(side / STRIDE_PX) * STRIDE_PX for side in scene[2:]))
        left, top = block.column * self.block_px, block.row * self.block_px
        core = Box(left, top, left + self.block_px, top + self.block_px).clipped_to(covered)
        return Frame(core, core.grown(self.halo_px), self.mpp)
