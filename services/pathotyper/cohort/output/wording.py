"""Numbers and headings as a journal prints them."""

import math
from numbers import Integral, Real

_HEADINGS = {
    "n": "n",
    "p": "p",
    "q": "q",
    "r": "r",
    "sd": "SD",
    "df": "df",
    "ks_d": "KS D",
    "ks_p": "KS p",
    "icc": "ICC",
    "auroc": "AUROC",
    "interval": "95% interval",
    "ratio_interval": "95% interval",
    "shift_interval": "95% interval",
    "geometric_interval": "95% interval",
    "p_adjusted": "Adjusted p",
    "p_uncorrected": "Uncorrected p",
    "shapiro_p": "Shapiro–Wilk p",
    "glass_delta": "Glass’s Δ",
    "mean_percent": "Mean, %",
    "sd_percent": "SD, %",
    "proportional_hazards_p": "Proportional hazards p",
}


def number_text(value: float) -> str:
    """Format a number with three significant digits, or all that come before the point.

    >>> number_text(-0.8683), number_text(12345.6), number_text(2.0), number_text(float("inf"))
    ('−0.868', '12,346', '2', '–')
    """
    if not math.isfinite(value):
        return "–"
    whole = value == round(value) or abs(value) >= 99.95
    text = f"{value + 0.0:,.0f}" if whole and abs(value) < 1e9 else f"{value:#.3g}"
    return text.replace("-", "−")


def p_text(p: float) -> str:
    """Format a p-value as a journal prints it.

    >>> p_text(0.3614), p_text(1e-9), p_text(float("nan"))
    ('p = 0.361', 'p < 0.0001', 'p undefined')
    """
    if math.isnan(p):
        return "p undefined"
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.{4 if p < 0.1 else 3}f}"


def estimate_text(value: float, interval: tuple[float, float]) -> str:
    if math.isnan(interval[0]):
        return f"{number_text(value)} (the rows are too alike for an interval)"
    return f"{number_text(value)} (95% interval {cell_text('interval', interval)})"


def heading_text(key: str) -> str:
    """Return the heading for a key.

    A key that starts with a space is the user's own word, and stays as it is.
    """
    if key.startswith(" "):
        return key[1:]
    return _HEADINGS.get(key) or key[:1].upper() + key[1:].replace("_", " ")


def cell_text(key: str, value: object) -> str:
    if isinstance(value, tuple):
        return (", " if key == "df" else " to ").join(map(number_text, value))
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        if {"p", "q"} & set(key.split("_")):
            return p_text(float(value)).removeprefix("p ").removeprefix("= ")
        return number_text(float(value))
    return "–" if value is None else str(value)
