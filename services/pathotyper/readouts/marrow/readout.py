"""Marrow, from the census of a biopsy's slides."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import TissueMap, Workspace
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import CellCounts, Report
from pathotyper.core.arrays import Floats
from pathotyper.readouts.marrow import wording
from pathotyper.readouts.marrow.cores import find_cores
from pathotyper.readouts.marrow.form import Core, Marrow, MarrowReport
from pathotyper.readouts.marrow.makeup import describe, fragment_areas_mm2
from pathotyper.readouts.marrow.tiles import write_tiles
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.census import SceneCensus, SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.geojson import ReadoutOutline
from pathotyper.stages.reporting.readout import Pictures, Readout

_MEASURES = ("perimeter_um", "circularity", "nucleus_haematoxylin_mean", "ring_eosin_mean")
_MARGIN_UM = 20


class MarrowReadout(Readout[MarrowReport]):
    cell_columns = _MEASURES

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._cores: list[dict[int, str]] = [{} for _ in workspace.analysis.slides]
        """For each slide, the core of each fragment that is in one."""
        if workspace.tissue_rules:
            self.limitations = wording.RULES_LIMITS

    def measure_cells(self, cells: BlockCells) -> list[Floats]:
        return [cells.measures.column(name) for name in _MEASURES]

    def annotate(self, census: SceneCensus) -> list[ReadoutOutline]:
        # Those that a reviewer excluded count here, or the other cores could change their names.
        every = self.workspace.load(TissueMap, census.slide).fragments
        fragments = [fragment for fragment in every if fragment.scene == census.scene]
        outlines_um = shapely.from_wkb([fragment.outline_wkb for fragment in fragments])
        kept, marks = {each.fragment.number for each in census.fragments}, []
        for place, indices in find_cores(list(outlines_um)).items():
            if own := [index for index in indices if fragments[index].number in kept]:
                name = self._prefix(census) + place
                self._cores[census.slide] |= {fragments[index].number: name for index in own}
                hull = shapely.GeometryCollection(list(outlines_um[own])).convex_hull
                marks.append(_mark(hull.buffer(_MARGIN_UM).simplify(2), name))
        return marks

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        if not common.evaluable:
            return {"marrow": None}
        used = [slides[index] for index in evidence.used]
        areas_mm2 = {
            name: sum(slide.tissue.areas_mm2[name] for slide in used)
            for name in self.workspace.tissues.analysed
        }
        whole = describe(areas_mm2, np.concatenate([c for slide in used for c in slide.cells]))
        cores = tuple(core for i in evidence.used for core in self._describe_cores(i, slides[i]))
        embedded = "embedding" in self.workspace.models.by_kind
        tiles = write_tiles(self.workspace, slides, self._cores) if embedded else None
        uncounted = CellCounts(total=0, by_type={}, per_mm2=None)
        return {
            "marrow": Marrow(**dict(whole), cores=cores, tiles=tiles),
            "cells": uncounted if whole.nuclei is None and not common.cells.total else common.cells,
        }

    def recall(self, outline_um: BaseGeometry, kind: str, name: str) -> ReadoutOutline | None:
        return _mark(outline_um, name.removeprefix("Core ")) if kind == "core" else None

    def pictures(
        self, report: MarrowReport, slides: Sequence[SlideContents], scenes: Sequence[ScenePixels]
    ) -> Pictures:
        return Pictures(layers_on=["tissue"] if report.marrow else ())

    def _prefix(self, census: SceneCensus) -> str:
        slides, scenes = self.workspace.analysis.slides, self.workspace.survey(census.slide).scenes
        counts = (census.slide, len(slides)), (census.scene, len(scenes))
        return "".join(f"{index + 1}-" for index, count in counts if count > 1)

    def _describe_cores(self, index: int, slide: SlideCensus) -> Iterator[Core]:
        if not (names := self._cores[index]):
            return
        classes, cells = self.workspace.tissues.analysed, np.concatenate(slide.cells)
        areas_mm2 = fragment_areas_mm2(slide, classes)
        for name in dict.fromkeys(names.values()):
            numbers = tuple(number for number, core in names.items() if core == name)
            own_mm2 = np.sum([areas_mm2[number] for number in numbers], axis=0).tolist()
            own = cells[np.isin(cells["fragment"], numbers)]
            makeup = describe(dict(zip(classes, own_mm2, strict=True)), own)
            yield Core(**dict(makeup), name=name, slide=index, fragments=numbers)


def _mark(outline_um: BaseGeometry, core: str) -> ReadoutOutline:
    place = core.rpartition("-")[2]
    return ReadoutOutline(outline_um, "core", f"Core {core}", place, always_tagged=True)


READOUT = MarrowReadout
