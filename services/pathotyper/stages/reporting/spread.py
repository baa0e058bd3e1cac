"""A measure of many cells, in a few figures."""

import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.core.schema import Record


class Spread(Record):
    cells: int
    mean: float
    sd: float | None
    """Null for a single cell."""
    median: float
    quartiles: tuple[float, float]


def spread_of(values: Floats) -> Spread | None:
    """Return the spread of the finite values, or None if there are none.

    >>> spread_of(np.array([1, 2, 3, np.inf]))
    Spread(cells=3, mean=2.0, sd=1.0, median=2.0, quartiles=(1.5, 2.5))
    """
    finite = values[np.isfinite(values)].astype(np.float64)
    if not len(finite):
        return None
    lower, median, upper = np.percentile(finite, [25, 50, 75]).round(2).tolist()
    return Spread(
        cells=len(finite),
        mean=round(finite.mean(), 2),
        sd=round(finite.std(ddof=1), 2) if len(finite) > 1 else None,
        median=median,
        quartiles=(lower, upper),
    )
