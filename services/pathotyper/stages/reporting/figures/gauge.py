"""The plasma percentage, its interval and the threshold on one scale."""

import math
from typing import NamedTuple

_ENDS = (1, 2, 5, 10, 20, 50, 100)
_TICKS = (0, 0.1, 0.2, 0.5, *_ENDS)
_LEAST_GAP = 9


class Gauge(NamedTuple):
    """Positions, as percentages of the scale's length."""

    estimate: float
    low: float
    high: float
    threshold: float
    ticks: dict[str, float]


def draw_gauge(percent: float, interval: tuple[float, float], threshold_percent: float) -> Gauge:
    """The scale is a square root, which shows both 0 and a threshold far below the estimate.

    >>> draw_gauge(5.0, (1.25, 11.25), 0.8)[:4]
    (50.0, 25.0, 75.0, 20.0)
    """
    reach = max(1.05 * interval[1], 4 * threshold_percent)
    end = next((end for end in _ENDS if end >= reach), 100)

    def place(value: float) -> float:
        return round(100 * math.sqrt(value / end), 2)

    ticks = {"0": 0.0}
    for tick in _TICKS:
        if tick <= end and place(tick) - max(ticks.values()) >= _LEAST_GAP:
            ticks[f"{tick:g}%"] = place(tick)
    low, high = interval
    return Gauge(place(percent), place(low), place(high), place(threshold_percent), ticks)
