"""The tables of fragments and of aggregates."""

from pathotyper.readouts.pathotype.form import PathotypeReport
from pathotyper.stages.reporting.wording.phrases import (
    Named,
    area,
    several_slides,
    slide_name,
    whole,
)
from pathotyper.stages.reporting.wording.tables import Row, Table

_MOST_ROWS = 20


def list_fragments(report: PathotypeReport) -> Table:
    largest = sorted(report.fragments, key=lambda item: -item.area_mm2)[:_MOST_ROWS]
    rows = [
        Row(
            _fragment_name(report, item.slide, item.number),
            [
                area(item.area_mm2),
                *map(whole, (item.cells, item.by_type["lymphocyte"], item.by_type["plasma"])),
                *(str(number or "–") for number in (item.aggregate_grade, item.section_of)),
            ],
        )
        for item in sorted(largest, key=lambda item: (item.slide, item.number))
    ]
    columns = ["Fragment", "mm²", "Cells", "Lymphocyte", "Plasma", "Highest grade", "Same piece as"]
    return Table("Fragments", columns, rows, _more(len(report.fragments)))


def list_aggregates(report: PathotypeReport) -> Table:
    items = report.aggregates.items
    rows = [
        Row(
            _fragment_name(report, a.slide, a.fragment),
            [*map(whole, (a.grade, a.radial_count, a.cell_count, a.radius_um, a.x, a.y))],
        )
        for a in items[:_MOST_ROWS]
    ]
    columns = ["Grade", "Radial count", "Cells, estimated", "Radius, µm", "x, px", "y, px"]
    return Table("Aggregates", ["Fragment", *columns], rows, _more(len(items)))


def _fragment_name(report: PathotypeReport, slide: int, number: int) -> Named:
    prefix = f"{slide_name(report, slide)}, " if several_slides(report) else ""
    return Named(f"{prefix}{number}")


def _more(count: int) -> str | None:
    if count <= _MOST_ROWS:
        return None
    return f"The largest {_MOST_ROWS} of {whole(count)}; report.json lists them all."
