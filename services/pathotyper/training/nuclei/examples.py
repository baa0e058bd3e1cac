"""A labelled image in the one form that the trainer reads, whatever its source."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pathotyper.core.arrays import Bools, Bytes, Floats, Ints

SHARPNESS = 2
"""Labels are held at this many times the model's resolution."""


@dataclass(frozen=True)
class Trust:
    """How well a set labels each thing."""

    nuclei: float = 1.0
    background: float = 1.0
    centres: float = 1.0


@dataclass(frozen=True)
class Example:
    image: Bytes
    """(h, w, c) as the network reads it, at the model's resolution or at the labels'."""
    instances: Ints
    """0 for background, and i + 1 for cell i."""
    types: Floats
    """(n, k) the weight of each type that a cell may have. A row of zeros says nothing."""
    chance: float = 1.0
    """How often it is drawn, beside the other examples."""
    trust: Trust = Trust()
    complete: Bools | None = None
    """Where every cell was outlined, at the model's resolution. Everywhere, by default."""

    @property
    def size_px(self) -> tuple[int, int]:
        """Return the width and height at the model's resolution."""
        return self.instances.shape[1] // SHARPNESS, self.instances.shape[0] // SHARPNESS


def cell_areas_px(examples: Iterable[Example]) -> Floats:
    """Return the area of every cell, at the model's resolution."""
    counts = np.concatenate([np.bincount(e.instances[e.instances > 0]) for e in examples])
    return counts[counts > 0] / SHARPNESS**2
