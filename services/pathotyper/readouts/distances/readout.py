"""Distances, found a scene at a time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pathotyper.analysis import Workspace
from pathotyper.analysis.cells import Centres, Types
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import Report
from pathotyper.core.arrays import Bytes, Floats
from pathotyper.geometry import Block
from pathotyper.readouts.distances.form import DistanceReport
from pathotyper.readouts.distances.spatial import nearest_distances_um
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.readout import Readout
from pathotyper.stages.reporting.spread import spread_of


class DistanceReadout(Readout[DistanceReport]):
    limitations = (
        "Distances are between centres in one plane. Near the edge of an image or region, the true "
        "nearest cell may lie outside it.",
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._types = workspace.cell_types
        self.cell_columns = tuple(f"distance_to_{name}_um" for name in self._types)
        self._scene = lru_cache(maxsize=1)(self._measure_scene)
        self._measured = [np.empty((0, len(self._types)), np.float32)]

    def measure_cells(self, cells: BlockCells) -> list[Floats]:
        self._measured.append(self._scene(cells.slide, cells.block.scene)[cells.block][cells.rows])
        return list(self._measured[-1].T)

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        called = np.concatenate([cells["called"] for slide in slides for cells in slide.cells])
        measured = np.concatenate(self._measured)
        by_source = {
            source: dict(zip(self._types, map(spread_of, measured[called == i].T), strict=True))
            for i, source in enumerate(self._types)
        }
        return {"distances_um": by_source}

    def _measure_scene(self, slide: int, scene: int) -> dict[Block, Floats]:
        load, blocks = self.workspace.load, self.workspace.survey(slide).scenes[scene].blocks
        centres_um = [load(Centres, slide, block).xy_um for block in blocks]
        called = np.concatenate([load(Types, slide, block).called for block in blocks])
        found = _to_each_type(np.concatenate(centres_um), called, len(self._types))
        ends = np.cumsum([len(centres) for centres in centres_um])
        return dict(zip(blocks, np.split(found, ends[:-1]), strict=True))


def _to_each_type(centres_um: Floats, called: Bytes, types: int) -> Floats:
    distances_um = np.empty((len(called), types), np.float32)
    for index in range(types):
        own = called == index
        distances_um[own, index] = nearest_distances_um(centres_um[own])
        distances_um[~own, index] = nearest_distances_um(centres_um[~own], centres_um[own])
    return distances_um


READOUT = DistanceReadout
