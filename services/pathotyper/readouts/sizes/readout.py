"""Sizes, from the census of a biopsy's slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import Report
from pathotyper.core.arrays import Floats
from pathotyper.readouts.sizes.form import SizeReport, Sizes
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.readout import Readout
from pathotyper.stages.reporting.spread import spread_of


class SizeReadout(Readout[SizeReport]):
    cell_columns = ("perimeter_um",)

    def measure_cells(self, cells: BlockCells) -> list[Floats]:
        return [cells.measures.column("perimeter_um")]

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        cells = np.concatenate([cells for slide in slides for cells in slide.cells])
        types = list(enumerate(self.workspace.cell_types))
        area, perimeter = (
            {name: spread_of(cells[measure][cells["called"] == index]) for index, name in types}
            for measure in ("area_um2", "perimeter_um")
        )
        outlines = self.workspace.models.nuclei.manifest.outlines
        return {"sizes": Sizes(outlines=outlines, area_um2=area, perimeter_um=perimeter)}


READOUT = SizeReadout
