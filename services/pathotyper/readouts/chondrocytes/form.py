"""Chondrocytes in `report.json` and `summary.csv`."""

from typing import Literal

from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.stages.reporting.spread import Spread


class Cellularity(Record):
    count: int
    area_mm2: float
    per_mm2: float | None
    """Null if nothing says which part of a large image is cartilage."""
    area_um2: Spread | None
    """Of the cells. Null without any."""
    median_diameter_um: float | None
    """Of a circle of the same area."""


class RegionCellularity(Cellularity):
    slide: int
    scene: int
    x: int
    """Of a point inside it."""
    y: int


class Chondrocytes(Cellularity):
    """The chondrocytes of all slides together."""

    outlines: Literal["nucleus", "cell"]
    """What the sizes are of."""
    regions: tuple[RegionCellularity, ...]
    """Each separate part of the analysed area."""


class ChondrocyteReport(Report):
    chondrocytes: Chondrocytes | None
    """Null if the biopsy is not evaluable."""


def _columns(report: ChondrocyteReport) -> dict[str, Value]:
    if (found := report.chondrocytes) is None:
        return {}
    areas = found.area_um2
    return {
        "chondrocytes": found.count,
        "chondrocytes_per_mm2": found.per_mm2,
        "chondrocyte_mean_area_um2": areas.mean if areas else None,
        "chondrocyte_median_area_um2": areas.median if areas else None,
        "chondrocyte_median_diameter_um": found.median_diameter_um,
        "chondrocyte_outlines": found.outlines,
    }


def _line(report: ChondrocyteReport) -> str:
    found = report.chondrocytes
    assert found is not None
    if found.per_mm2 is None:
        return f"{found.count:,} cells in the whole image; a density needs a region"
    return f"{found.count:,} chondrocytes in {found.area_mm2:.3g} mm²: {found.per_mm2:,.0f} per mm²"


_LEADING = ("chondrocytes", "chondrocytes_per_mm2", "chondrocyte_median_area_um2")
PART = Part(ChondrocyteReport, _columns, _line, needing("nuclei", "chondrocytes"), _LEADING)
