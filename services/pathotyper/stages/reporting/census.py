"""The little that is kept of each cell once its block is exported, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import Fragment, Survey, TissueMap
from pathotyper.analysis.evidence import SlideEvidence
from pathotyper.analysis.scale import NuclearScale, doublings
from pathotyper.core.arrays import Bytes, Floats
from pathotyper.models.bundles import TissueManifest
from pathotyper.models.bundles.manifest import OUT_OF_FOCUS
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.geojson import ReadoutOutline

CELL = np.dtype(
    [
        ("centre_um", np.float64, 2),
        ("row", np.int32),
        ("column", np.int32),
        ("fragment", np.int32),
        ("tissue", np.uint8),
        ("area_um2", np.float32),
        ("perimeter_um", np.float32),
        ("called", np.uint8),
        ("probability", np.float32),
        ("haematoxylin", np.float32),
        ("eosin", np.float32),
        ("doublings", np.float32),
    ]
)
"""A cell's position, its block's place in the grid, its type with that type's probability,
the optical density of its nucleus's haematoxylin and its ring's eosin, and its `doublings`."""

_FEWEST_FOR_SCALE = 300

_MEASURES = {
    "area_um2": "area_um2",
    "perimeter_um": "perimeter_um",
    "haematoxylin": "nucleus_haematoxylin_mean",
    "eosin": "ring_eosin_mean",
}


def cell_records(cells: BlockCells) -> NDArray[np.void]:
    records = np.empty(len(cells.ids), CELL)
    records["centre_um"] = cells.nuclei.centres_um
    records["row"], records["column"] = cells.block.row, cells.block.column
    records["fragment"] = cells.fragments
    records["called"] = cells.types.called
    records["probability"] = cells.types.probabilities[np.arange(len(records)), cells.types.called]
    records["tissue"] = cells.nuclei.tissue
    records["doublings"] = doublings(cells.nuclei.activations)
    for field, measure in _MEASURES.items():
        taken = measure in cells.measures.names  # Fluorescence has no haematoxylin or eosin.
        records[field] = cells.measures.column(measure) if taken else np.nan
    return records


class FragmentCensus(NamedTuple):
    fragment: Fragment
    outline_um: BaseGeometry
    centres_um: Floats
    called: Bytes
    areas_um2: Floats


def split_by_fragment(
    cells: NDArray[np.void], fragments: Sequence[Fragment]
) -> list[FragmentCensus]:
    """Return the cells of each fragment of one scene."""
    order = np.argsort(cells["fragment"], kind="stable")
    numbers, found = cells["fragment"][order], []
    for fragment in fragments:
        own = order[slice(*numbers.searchsorted(np.arange(2, dtype=np.int32) + fragment.number))]
        outline_um = shapely.from_wkb(fragment.outline_wkb)
        columns = (cells[field][own] for field in ("centre_um", "called", "area_um2"))
        found.append(FragmentCensus(fragment, outline_um, *columns))
    return found


class SceneCensus(NamedTuple):
    slide: int
    scene: int
    cells: NDArray[np.void]
    """`CELL` records, in the order of their blocks."""
    fragments: list[FragmentCensus]


@dataclass(frozen=True)
class SlideContents:
    """What the pictures of a slide are drawn from."""

    survey: Survey
    tissue: TissueMap
    cells: list[NDArray[np.void]]
    """For each scene, its `CELL` records in the order of their blocks."""
    fragments: list[FragmentCensus]
    annotations: list[list[ReadoutOutline]]
    """For each scene, what the read-outs found there."""


@dataclass(frozen=True)
class SlideCensus(SlideContents):
    """What a slide's numbers are decided from."""

    pieces: list[int]
    """For each fragment, the index of the first that is a section of the same piece."""
    excluded: list[Fragment]
    """By a reviewer. Nothing else here holds any part of them."""
    soft_counts: Floats
    """Of each type: see `analysis.evidence.soft_counts`."""

    def evidence(
        self, tissues: TissueManifest, cell_types: int, tests_scale: bool, block: str | None
    ) -> SlideEvidence:
        areas_mm2 = self.tissue.areas_mm2
        called, nuclei_um2, each_doublings = (
            np.concatenate([cells[field] for cells in self.cells])
            for field in ("called", "area_um2", "doublings")
        )
        tests_scale &= len(nuclei_um2) >= _FEWEST_FOR_SCALE
        return SlideEvidence(
            stain=self.survey.stain,
            mpp=max(max(scene.extent.pixel_size) for scene in self.survey.scenes),
            tissue_mm2=sum(areas_mm2[name] for name in tissues.analysed),
            artefact_mm2=sum(areas_mm2[name] for name in tissues.excluded),
            unreadable_mm2=self.tissue.unreadable_mm2,
            counts=np.bincount(called, minlength=cell_types),
            soft_counts=self.soft_counts,
            piece_grades=(0,) * len(set(self.pieces)),
            excluded_fragments=len(self.excluded),
            blurred_mm2=areas_mm2.get(OUT_OF_FOCUS, 0),
            fat_mm2=sum(areas_mm2[name] for name in tissues.analysed if name in tissues.hollow),
            scale=NuclearScale.of(nuclei_um2, each_doublings) if tests_scale else None,
            block=block,
        )
