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
from pathotyper.readouts.compartments.measures import SlideTotals, count_by_tissue, join_levels
from pathotyper.stages.reporting.census import SceneCensus, SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.readout import Pictures, Readout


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
            SlideTotals(slide.tissue.areas_mm2, self._count(np.concatenate(slide.cells)))
            for slide in slides
        ]
        tissues, types = self.workspace.tissues.analysed, self.workspace.cell_types
        return {"compartments": join_levels(levels, evidence.in_one_section, tissues, types)}

    def pictures(
        self,
        report: CompartmentReport,
        slides: Sequence[SlideContents],
        scenes: Sequence[ScenePixels],
    ) -> Pictures:
        return Pictures(layers_on=["tissue"])

    def _count(self, cells: NDArray[np.void]) -> dict[str, Ints]:
        tissues, types = self.workspace.tissues.classes, self.workspace.cell_types
        return count_by_tissue(cells["tissue"], cells["called"], tissues, len(types))


READOUT = CompartmentReadout
