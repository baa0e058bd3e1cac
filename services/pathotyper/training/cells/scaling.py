"""Bringing features of unlike units to one scale."""

from typing import NamedTuple, Self

import numpy as np

from pathotyper.core.arrays import Floats

_MOST_DEVIATIONS = 4
"""Skews and kurtoses have long tails, which would otherwise decide every distance."""


class Scaling(NamedTuple):
    centre: Floats
    gain: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        known = np.ma.masked_invalid(values.astype(np.float32))
        deviation = known.std(axis=0).filled(0)
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6)
        return cls(known.mean(axis=0).filled(0).astype(np.float32), gain.astype(np.float32))

    def apply(self, values: Floats) -> Floats:
        """Return the standard scores, as float32. A value that is missing counts as average."""
        scores = np.subtract(values, self.centre, dtype=np.float32)
        scores[~np.isfinite(scores)] = 0
        scores *= self.gain
        return scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=scores)
