"""Random outlines, drawn for a whole batch at once."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class RandomShapes:
    """A batch of `count` squares of `side` pixels.

    Shapes are (count, 1, side, side). A number drawn per square is (count, channels, 1, 1).
    """

    count: int
    side: int
    device: torch.device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.count, channels, 1, 1, device=self.device)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float) -> Tensor:
        """Return 1 for that share of the squares, and 0 for the rest."""
        return (self.uniform(0, 1) < probability).float()

    def waves(self, knots: int) -> Tensor:
        """Smooth noise of about unit variance, free at `knots` points along each side."""
        coarse = torch.randn(self.count, 1, knots, knots, device=self.device)
        return F.interpolate(coarse, size=self.side, mode="bicubic", align_corners=True)

    def across_line(self) -> Tensor:
        """Return the signed distance in pixels from a straight line that crosses the square."""
        angle = self.uniform(0, 2 * math.pi)
        return self._along(angle) + self.uniform(-0.4, 0.4) * self.side

    def across_curve(self) -> Tensor:
        return self.across_line() + self.waves(3) * self.uniform(0, 0.1 * self.side)

    def blob(self) -> Tensor:
        """Return a mask of irregular pieces with ragged edges."""
        ragged = self.waves(4) + self.waves(12) * self.uniform(0, 0.4)
        return ramp((ragged + self.uniform(-0.6, 1.0)) * 20)

    def rectangle(self) -> Tensor:
        """Return a mask of an upright rectangle, as a tile or a scan's edge.

        It may reach beyond the square.
        """
        inside = []
        for angle in (0.0, math.pi / 2):
            offset = self._along(self.uniform(angle, angle)) + self.uniform(-0.5, 0.5) * self.side
            inside.append(offset.abs() < self.uniform(0.25, 0.8) * self.side)
        return (inside[0] & inside[1]).float()

    def outline(self) -> Tensor:
        """Return a mask of a blob, a rectangle or one side of a cut."""
        cut = torch.lerp(ramp(self.across_line()), self.rectangle(), self.chance(0.6))
        return torch.lerp(self.blob(), cut, self.chance(0.4))

    def stroke(self, width: Tensor, softness: Tensor | float = 1.0) -> Tensor:
        return ramp((width / 2 - self.across_curve().abs()) / softness)

    def _along(self, angle: Tensor) -> Tensor:
        axis = torch.arange(self.side, device=self.device) - (self.side - 1) / 2
        return angle.cos() * axis + angle.sin() * axis[:, None]


def ramp(distance: Tensor) -> Tensor:
    """Turn a signed distance into coverage, with an edge one unit wide."""
    return (distance + 0.5).clamp(0, 1)
