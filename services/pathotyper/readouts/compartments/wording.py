"""The tables of compartments."""

from collections.abc import Sequence

from pathotyper.analysis import Workspace
from pathotyper.readouts.compartments.form import CompartmentReport
from pathotyper.stages.reporting.palette import analysed_colours
from pathotyper.stages.reporting.wording.phrases import (
    Named,
    area,
    several_blocks,
    several_slides,
    titled,
    whole,
)
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table

_MOST_LEVELS = 6
"""More columns than this would not fit a page."""


def word_readout(report: CompartmentReport, stored: Workspace) -> Wording:
    colours = analysed_colours(list(report.compartments))
    heads = [Named(titled(name), colours[name]) for name in report.compartments]
    tables = [_areas(report, heads)]
    if len(report.cells.by_type) > 1 and report.cells.total:
        tables.append(_cells(report, heads))
    return Wording(findings=tables)


def _areas(report: CompartmentReport, heads: Sequence[Named]) -> Table:
    slides, has_cells = len(report.provenance.slides), bool(report.cells.by_type)
    shown = range(slides if 1 < slides <= _MOST_LEVELS else 0)
    rows = []
    for head, each in zip(heads, report.compartments.values(), strict=True):
        share = "–" if each.percent is None else f"{each.percent:.1f}%"
        values = [*(area(each.areas_mm2[slide]) for slide in shown), area(each.area_mm2), share]
        if has_cells:
            values += [
                whole(each.cells),
                whole(sum(each.per_mm2.values())) if each.per_mm2 else "–",
            ]
        rows.append(Row(head, values))
    joined, note = "Mean", "Over the slides, areas average and cells add up."
    if several_blocks(report):
        joined, note = "All blocks", "Areas average within a block. Blocks and cells add up."
    columns = [
        "Tissue",
        *(f"Slide {slide + 1}" for slide in shown),
        f"{joined}, mm²" if several_slides(report) else "mm²",
        "Share",
        *(["Cells", "Per mm²"] if has_cells else []),
    ]
    return Table("Compartments", columns, rows, note if several_slides(report) else None)


def _cells(report: CompartmentReport, heads: Sequence[Named]) -> Table:
    rows = [
        Row(head, [whole(count) for count in each.by_type.values()])
        for head, each in zip(heads, report.compartments.values(), strict=True)
    ]
    return Table("Cells in each compartment", ["Tissue", *map(titled, report.cells.by_type)], rows)
