"""Numbers and names that several parts of the report print alike."""

from typing import NamedTuple

from pathotyper.analysis.report import Report
from pathotyper.stages.reporting.spread import Spread


class Named(NamedTuple):
    """A name, and the colour that stands for it in the pictures."""

    name: str
    colour: str | None = None


def titled(name: str) -> str:
    """Return a name as it starts a line, without underscores, unless its case is its own.

    >>> titled("growth_plate"), titled("CD4 T cell"), titled("pDC"), titled("γδ T")
    ('Growth plate', 'CD4 T cell', 'pDC', 'γδ T')
    """
    words = name.replace("_", " ")
    first = words.partition(" ")[0]
    return words[0].upper() + words[1:] if first.isascii() and first.islower() else words


def whole(number: float) -> str:
    return f"{number:,.0f}"


def area(mm2: float) -> str:
    """Format an area in mm², with three decimals if it is under 0.1.

    >>> area(1234.5), area(0.0123), area(0)
    ('1,234.50', '0.012', '0.00')
    """
    return f"{mm2:,.2f}" if mm2 >= 0.1 or not mm2 else f"{mm2:.3f}"


def quartiles(spread: Spread | None) -> str:
    """Return the median, and the quartiles in brackets."""
    return "{:.1f} ({:.1f}–{:.1f})".format(spread.median, *spread.quartiles) if spread else "–"


def several_slides(report: Report) -> bool:
    return len(report.provenance.slides) > 1


def several_blocks(report: Report) -> bool:
    return len(report.provenance.blocks) > 1


def per_slide(report: Report, name: str) -> str:
    if several_blocks(report):
        return f"{name}, all blocks"
    return f"{name} per slide" if several_slides(report) else name


def slide_name(report: Report, slide: int) -> str:
    return f"Slide {slide + 1}" if several_slides(report) else "Slide"
