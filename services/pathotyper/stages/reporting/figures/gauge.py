"""The plasma percentage, its interval and the threshold, on the one scale of all reports."""

import math

from pathotyper.core.schema import Record

_TICKS = (0, 0.1, 0.3, 1, 3, 10, 30, 100)
_LINEAR_BELOW_PERCENT = 0.1


class Gauge(Record):
    """Positions, as percentages of the scale's length."""

    estimate: float
    low: float
    high: float
    threshold: float
    ticks: dict[str, float]


def draw_gauge(percent: float, interval: tuple[float, float], threshold_percent: float) -> Gauge:
    """Place the figures on a scale from 0 to 100% that is logarithmic, but for its very start.

    >>> gauge = draw_gauge(9.9, (0, 100), 0.9)
    >>> gauge.estimate, gauge.low, gauge.high, gauge.threshold
    (66.66, 0.0, 100.0, 33.33)
    """
    ticks = {f"{tick:g}%" if tick else "0": _place(tick) for tick in _TICKS}
    low, high = interval
    return Gauge(
        estimate=_place(percent),
        low=_place(low),
        high=_place(high),
        threshold=_place(threshold_percent),
        ticks=ticks,
    )


def _place(percent: float) -> float:
    end = math.log1p(100 / _LINEAR_BELOW_PERCENT)
    return round(100 * math.log1p(percent / _LINEAR_BELOW_PERCENT) / end, 2)
