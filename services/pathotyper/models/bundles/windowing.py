"""The sizes of image that a network takes, and how a box is cut into them."""

import math
from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from pathotyper.core.schema import Record
from pathotyper.geometry import Box

MAX_PATCH_PX = 4096
_LARGEST_WINDOW_PX = 1280
"""Bounds the memory of a wide network, whatever the size of a block."""
_GPU_WINDOW_PX = 512
"""A block, as the starter tissue model sees it."""


class Windowing(Record):
    """A network's windows, in pixels of its input.

    The defaults are those of the starter tissue model.
    """

    stride_px: PositiveInt = 4
    """An image's sides are multiples of this."""
    output_px: PositiveInt = 4
    """The side of the square that one output describes."""
    context_px: NonNegativeInt = 24
    """Outputs nearer than this to an image's edge see too little to be used."""
    patch_px: int = Field(default=128, gt=0, le=MAX_PATCH_PX)
    """The side of the images that it learnt from."""
    fixed_size: bool = False
    """Whether it takes no others."""
    settling_px: NonNegativeInt = 0
    """An unsure output leans to the classes found within this distance. Part of the context."""

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        misfits = (self.stride_px % self.output_px, self.context_px % self.stride_px)
        if any(misfits) or self.patch_px % self.stride_px:
            raise ValueError("output_px must divide stride_px, and that context_px and patch_px")
        if self.inner_px <= 0:
            raise ValueError("context_px leaves nothing of a window")
        if self.settling_px > self.context_px:
            raise ValueError("settling_px reaches beyond context_px")
        return self

    @property
    def inner_px(self) -> int:
        """Return the side of the largest window, without its context."""
        return (self.patch_px if self.fixed_size else _LARGEST_WINDOW_PX) - 2 * self.context_px

    def of_one_size(self) -> Self:
        """Return the same, with windows that all have one shape, as a GPU wants them."""
        if self.fixed_size:
            return self
        inner_px = math.ceil(_GPU_WINDOW_PX / self.stride_px) * self.stride_px
        patch_px = inner_px + 2 * self.context_px
        return self.model_copy(update={"fixed_size": True, "patch_px": patch_px})

    def windows(self, wanted: Box) -> list[Box]:
        """Return the fewest windows that cover a box with their context, in reading order."""
        strides = wanted.coarsened(self.stride_px)
        most = self.inner_px // self.stride_px

        def spans(low: int, high: int) -> list[tuple[int, int]]:
            count = math.ceil((high - low) / most)
            side = most if self.fixed_size else math.ceil((high - low) / count)
            starts = range(low, high, side)
            return [(start * self.stride_px, (start + side) * self.stride_px) for start in starts]

        return [
            Box(left, top, right, bottom).grown(self.context_px)
            for top, bottom in spans(strides.top, strides.bottom)
            for left, right in spans(strides.left, strides.right)
        ]

    def fresh_part(self, window: Box, whole: Box) -> Box:
        """Return one of `windows` without the margins that earlier ones saw better."""
        left = window.left + self.context_px * (window.left > whole.left)
        top = window.top + self.context_px * (window.top > whole.top)
        return Box(left, top, window.right, window.bottom)
