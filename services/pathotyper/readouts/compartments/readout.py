"""Compartments, from the census of a biopsy's slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import Report
from pathotyper.core.arrays import Ints
from pathotyper.geometry import UM2_PER_MM2
from pathotyper.readouts.compartments.form import CompartmentReport
from pathotyper.readouts.compartments.measures import Level, count_by_tissue, join_levels
from pathotyper.stages.reporting.census import SceneCensus, SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.palette import tissue_colours
from pathotyper.stages.reporting.readout import Readout, Sections
from pathotyper.stages.reporting.wording.phrases import Named, area, several_slides, titled, whole
from pathotyper.stages.reporting.wording.tables import Row, Table

_MOST_LEVELS = 6
"""More columns than this would not fit a page."""


class CompartmentReadout(Readout[CompartmentReport]):
    def measure_tissue(
        self, census: SceneCensus, tissue: str, outline_um: BaseGeometry
    ) -> dict[str, float]:
        counts = zip(self.workspace.cell_types, self._count(census.cells)[tissue], strict=True)
        area_mm2 = round(outline_um.area / UM2_PER_MM2, 6)
        return {"area_mm2": area_mm2} | {f"cells_{kind}": int(count) for kind, count in counts}

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        levels = [
            Level(slide.tissue.areas_mm2, self._count(np.concatenate(slide.cells)))
            for slide in slides
        ]
        tissues, types = self.workspace.tissues.analysed, self.workspace.cell_types
        return {"compartments": join_levels(levels, len(evidence.used), tissues, types)}

    def sections(
        self,
        report: CompartmentReport,
        slides: Sequence[SlideContents],
        scenes: Sequence[ScenePixels],
    ) -> Sections:
        colours = tissue_colours(self.workspace.tissues)
        heads = [Named(titled(name), colours[name]) for name in report.compartments]
        tables = [_areas(report, heads)]
        if len(report.cells.by_type) > 1 and report.cells.total:
            tables.append(_cells(report, heads))
        return Sections(layers_on=["tissue"], findings=tables)

    def _count(self, cells: NDArray[np.void]) -> dict[str, Ints]:
        tissues, types = self.workspace.tissues.classes, self.workspace.cell_types
        return count_by_tissue(cells["tissue"], cells["called"], tissues, len(types))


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
    columns = [
        "Tissue",
        *(f"Slide {slide + 1}" for slide in shown),
        "Mean, mm²" if several_slides(report) else "mm²",
        "Share",
        *(["Cells", "Per mm²"] if has_cells else []),
    ]
    note = "Over the slides, areas average and cells add up." if several_slides(report) else None
    return Table("Compartments", columns, rows, note)


def _cells(report: CompartmentReport, heads: Sequence[Named]) -> Table:
    rows = [
        Row(head, [whole(count) for count in each.by_type.values()])
        for head, each in zip(heads, report.compartments.values(), strict=True)
    ]
    return Table("Cells in each compartment", ["Tissue", *map(titled, report.cells.by_type)], rows)


READOUT = CompartmentReadout
