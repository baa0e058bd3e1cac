"""What a slide's nuclei say of its pixel size.

Size alone cannot tell, since a tumour's nuclei at half their size are as large as lymphocytes. So
there is a second witness: the nucleus network's activations, which see chromatin and cytoplasm.
`benchmarks/scale.py` fits their weights, and measures the limits (docs/inputs.md).
"""

import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pathotyper.core.arrays import Floats

SIZED_NETWORK_SHA256 = "765fd3df6fc0f7f2e5209a0dfed61e12d9af1d75c6d89a119653dd690258c802"
"""All of this holds for human tissue, as this nucleus network sees it in any release's bundle."""
WEIGHTS_FILE = Path(__file__).with_name("scale_weights.json")

_INTERCEPT, *_WEIGHTS = json.loads(WEIGHTS_FILE.read_bytes())
_USUAL_UM2, _TYPICAL_UM2, _POSSIBLE_UM2 = (22, 90), (26, 70), (13, 140)
_MOST_DOUBLINGS = 0.75


def doublings(activations: Floats) -> Floats:
    """Return each nucleus's estimate of log₂(true pixel size / the size that was assumed)."""
    if activations.shape[1] < len(_WEIGHTS):  # They are of another network.
        return np.full(len(activations), np.nan)
    return np.asarray(activations[:, : len(_WEIGHTS)] @ np.array(_WEIGHTS) + _INTERCEPT)


class NuclearScale(NamedTuple):
    large_um2: float
    """The area that a tenth of the nuclei exceed."""
    doublings: float
    """The mean of their `doublings`."""

    @classmethod
    def of(cls, areas_um2: Floats, each_doublings: Floats) -> Self:
        return cls(float(np.percentile(areas_um2, 90)), float(each_doublings.mean()))

    @property
    def is_small(self) -> bool:
        return self.large_um2 < _TYPICAL_UM2[0]

    @property
    def is_usual(self) -> bool:
        return _USUAL_UM2[0] <= self.large_um2 <= _USUAL_UM2[1] and not self.is_wrong

    @property
    def is_wrong(self) -> bool:
        """Return whether no tissue has such nuclei, or both witnesses speak against the size."""
        return (
            not _POSSIBLE_UM2[0] <= self.large_um2 <= _POSSIBLE_UM2[1]
            or (self.is_small and self.doublings > _MOST_DOUBLINGS)
            or (self.large_um2 > _TYPICAL_UM2[1] and self.doublings < -_MOST_DOUBLINGS)
        )
