"""Chondrocytes in `report.json` and `summary.csv`."""

from typing import Literal

from pathotyper.assays import Assay
from pathotyper.bundles import Models
from pathotyper.errors import InputRejected
from pathotyper.reporting.parts import Part
from pathotyper.reporting.schema import Report
from pathotyper.schema import Record
from pathotyper.tables import Value


class CellSizes(Record):
    mean_area_um2: float
    median_area_um2: float
    area_quartiles_um2: tuple[float, float]
    median_diameter_um: float
    """Of a circle of the same area."""


class Cellularity(Record):
    count: int
    area_mm2: float
    per_mm2: float | None
    """Null if nothing says which part of a large image is cartilage."""
    sizes: CellSizes | None
    """Null without cells."""


class RegionCellularity(Cellularity):
    slide: int
    scene: int
    x: int
    """Of a point inside it."""
    y: int


class Chondrocytes(Cellularity):
    """Over all slides."""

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
    sizes = {} if found.sizes is None else found.sizes.model_dump(exclude={"area_quartiles_um2"})
    return {
        "chondrocytes": found.count,
        "chondrocytes_per_mm2": found.per_mm2,
        **{f"chondrocyte_{name}": value for name, value in sizes.items()},
        "chondrocyte_outlines": found.outlines,
    }


def _line(report: ChondrocyteReport) -> str:
    found = report.chondrocytes
    assert found is not None
    if found.per_mm2 is None:
        return f"{found.count:,} cells in the whole image; a density needs a region"
    return f"{found.count:,} chondrocytes in {found.area_mm2:.3g} mm²: {found.per_mm2:,.0f} per mm²"


def _check(assay: Assay, models: Models) -> None:
    if "nuclei" not in models.by_kind:
        raise InputRejected(
            "Counting chondrocytes needs a nuclei model, and the recipe gives none."
        )


_LEADING = ("chondrocytes", "chondrocytes_per_mm2", "chondrocyte_median_area_um2")
PART = Part(ChondrocyteReport, _columns, _line, _check, _LEADING)
