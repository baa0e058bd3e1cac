"""Heat maps of a scene's cells."""

import math

import cv2
import numpy as np
from pydantic import Field

from pathotyper.core.arrays import Floats
from pathotyper.core.schema import Record
from pathotyper.geometry import UM2_PER_MM2, Extent

_MOST_BINS = 256
"""Along the scene's longer side."""
_LEAST_BIN_UM = 10
_SMOOTHING_UM = 40
"""About the radius of the smallest aggregates."""
_BESIDE = np.ones((5, 5), np.uint8)
"""The bins around a cell in which a mean is shown. Smoothing alone would carry it onto glass."""


class HeatMap(Record):
    bin_px: tuple[float, ...] = Field(min_length=2, max_length=2)
    """A bin's width and height, in level-0 pixels."""
    columns: int
    rows: int
    values: list[int]
    """Row by row. 0 is shown as nothing."""
    unit: str


class HeatGrid:
    """Bins that tile a scene exactly, and the cells that lie on it."""

    def __init__(self, extent: Extent, x: Floats, y: Floats) -> None:
        sides_um = np.array([extent.width_um, extent.height_um])
        self._shape = np.ceil(sides_um / max(_LEAST_BIN_UM, sides_um.max() / _MOST_BINS)).astype(
            int
        )
        self._bin_um, self._bin_px = sides_um / self._shape, np.divide(extent[:2], self._shape)
        self._sigmas = np.maximum(_SMOOTHING_UM / self._bin_um, 0.5)
        column, row = (
            (px / side).astype(int).clip(0, count - 1)
            for px, side, count in zip((x, y), self._bin_px, self._shape, strict=True)
        )
        self._bins = row * self._shape[0] + column

    def density(self) -> HeatMap:
        return self._map(self._smoothed() * UM2_PER_MM2 / self._bin_um.prod(), " per mm²")

    def uncertainty(self, probabilities: Floats) -> HeatMap:
        """Return a heat map of the mean entropy of the nearby cells' types.

        It is 100 where the model cannot tell the types apart.
        """
        shares = probabilities.clip(1e-12, 1)
        entropy = -(shares * np.log(shares)).sum(axis=0) / math.log(len(shares))
        return self.mean(100 * entropy, "% entropy")

    def mean(self, values: Floats, unit: str) -> HeatMap:
        """Return a heat map of the mean of the nearby cells' values."""
        cells, near = self._smoothed(), cv2.dilate(self._sums(), _BESIDE) > 0
        means = np.divide(self._smoothed(values), cells, np.zeros_like(cells), where=near)
        return self._map(means, unit)

    def hottest(self, values: Floats) -> int:
        """Return the row of a cell with a great value, where the `mean` is greatest."""
        # One more cell of value 0 within reach, so that a stray cell alone does not win.
        cells = self._smoothed() + 1 / (2 * math.pi * self._sigmas.prod())
        return int(((self._smoothed(values) / cells).ravel()[self._bins] * values).argmax())

    def _sums(self, weights: Floats | None = None) -> Floats:
        sums = np.bincount(self._bins, weights, self._shape.prod())
        return sums.reshape(self._shape[::-1]).astype(float)

    def _smoothed(self, weights: Floats | None = None) -> Floats:
        across, down = self._sigmas
        return np.asarray(
            cv2.GaussianBlur(
                self._sums(weights), (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REFLECT
            )
        )

    def _map(self, values: Floats, unit: str) -> HeatMap:
        return HeatMap(
            bin_px=self._bin_px.tolist(),
            columns=values.shape[1],
            rows=values.shape[0],
            values=np.rint(values).astype(int).ravel().tolist(),
            unit=unit,
        )
