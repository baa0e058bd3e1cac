"""Chondrocytes, from the census of a biopsy's slides."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import Report
from pathotyper.core.arrays import Floats
from pathotyper.geometry import UM2_PER_MM2
from pathotyper.readouts.chondrocytes.form import (
    Cellularity,
    ChondrocyteReport,
    Chondrocytes,
    RegionCellularity,
)
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.readout import Readout
from pathotyper.stages.reporting.spread import spread_of

_LARGEST_FIELD_MM2 = 1
"""A larger image is likely to hold glass, bone or marrow as well."""


class ChondrocyteReadout(Readout[ChondrocyteReport]):
    limitations = (
        "Every cell in the analysed area is taken for a chondrocyte, and all of that area for "
        "cartilage.",
        "Counts and sizes are of profiles in one section, and follow the outlines that the model "
        "learnt from.",
    )

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        if not common.evaluable:
            return {"chondrocytes": None}
        is_cartilage = "tissue" in self.workspace.models.by_kind or all(
            slide.region or slide.tissue_area_mm2 <= _LARGEST_FIELD_MM2
            for slide in common.provenance.slides
        )
        areas_um2 = np.concatenate([cells["area_um2"] for slide in slides for cells in slide.cells])
        found = Chondrocytes(
            **dict(_cellularity(areas_um2, evidence.searched_mm2, is_cartilage)),
            outlines=self.workspace.models.nuclei.manifest.outlines,
            regions=tuple(
                region
                for index, slide in enumerate(slides)
                for region in _regions(index, slide, is_cartilage)
            ),
        )
        cells = common.cells if is_cartilage else common.cells.model_copy(update={"per_mm2": None})
        return {"chondrocytes": found, "cells": cells}


def _regions(index: int, slide: SlideCensus, is_cartilage: bool) -> Iterator[RegionCellularity]:
    for fragment, outline_um, centres_um, _, areas_um2 in slide.fragments:
        parts = shapely.get_parts(outline_um)
        # The nearest part, since a counted cell's centre may lie just outside its own.
        owners = shapely.STRtree(parts).nearest(shapely.points(centres_um))
        pixel_size = slide.survey.scenes[fragment.scene].extent.pixel_size
        for number, part in enumerate(parts):
            found = _cellularity(areas_um2[owners == number], part.area / UM2_PER_MM2, is_cartilage)
            x, y = pixel_size.um_to_slide(shapely.get_coordinates(part.point_on_surface())[0])
            place = {"slide": index, "scene": fragment.scene, "x": round(x), "y": round(y)}
            yield RegionCellularity(**dict(found), **place)


def _cellularity(areas_um2: Floats, area_mm2: float, is_cartilage: bool) -> Cellularity:
    sizes = spread_of(areas_um2)
    return Cellularity(
        count=len(areas_um2),
        area_mm2=round(area_mm2, 6),
        per_mm2=round(len(areas_um2) / area_mm2, 1) if is_cartilage else None,
        area_um2=sizes,
        median_diameter_um=round(2 * np.sqrt(sizes.median / np.pi), 1) if sizes else None,
    )


READOUT = ChondrocyteReadout
