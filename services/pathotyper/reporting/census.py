"""The little that is kept of each cell once its block is exported, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from pathotyper.arrays import Floats, Ints
from pathotyper.bundles import CellsManifest, TissueManifest
from pathotyper.readouts.aggregates import Aggregate, find_aggregates
from pathotyper.readouts.evidence import SlideEvidence, immune_recall, immune_types
from pathotyper.reporting.blocks import BlockCells
from pathotyper.workspace import Fragment, Survey, TissueMap

CELL = np.dtype(
    [
        ("centre_um", np.float64, 2),
        ("row", np.int32),
        ("column", np.int32),
        ("fragment", np.int32),
        ("called", np.uint8),
        ("probability", np.float32),
        ("haematoxylin", np.float32),
        ("eosin", np.float32),
    ]
)
"""A cell's position, its block's place in the grid, its type with that type's probability, and
the optical density of its nucleus's haematoxylin and its ring's eosin."""

_STAINS = {"haematoxylin": "nucleus_haematoxylin_mean", "eosin": "ring_eosin_mean"}


def cell_records(cells: BlockCells) -> NDArray[np.void]:
    records = np.empty(len(cells.ids), CELL)
    records["centre_um"] = cells.nuclei.centres_um
    records["row"], records["column"] = cells.block.row, cells.block.column
    records["fragment"] = cells.fragments
    records["called"] = cells.types.called
    records["probability"] = cells.types.probabilities[np.arange(len(records)), cells.types.called]
    for stain, measure in _STAINS.items():
        records[stain] = cells.measures.values[:, cells.measures.names.index(measure)]
    return records


class FragmentCensus(NamedTuple):
    fragment: Fragment
    outline_um: BaseGeometry
    centres_um: Floats
    counts: Ints
    aggregates: list[Aggregate]

    @property
    def grade(self) -> int:
        return max((aggregate.grade for aggregate in self.aggregates), default=0)


def count_fragments(
    fragments: Sequence[Fragment], cells: NDArray[np.void], manifest: CellsManifest
) -> list[FragmentCensus]:
    """The cells and aggregates of each fragment of one scene."""
    found, recall = [], immune_recall(manifest)
    for fragment in fragments:
        own = cells[cells["fragment"] == fragment.number]
        immune_um = own["centre_um"][np.isin(own["called"], immune_types(manifest))]
        outline_um = shapely.from_wkb(fragment.outline_wkb)
        aggregates = find_aggregates(immune_um, outline_um, recall)
        counts = np.bincount(own["called"], minlength=len(manifest.classes))
        centres_um = own["centre_um"].copy()
        found.append(FragmentCensus(fragment, outline_um, centres_um, counts, aggregates))
    return found


@dataclass(frozen=True)
class SlideCensus:
    survey: Survey
    tissue: TissueMap
    cells: list[NDArray[np.void]]
    """For each scene, its `CELL` records in the order of their blocks."""
    fragments: list[FragmentCensus]
    pieces: list[int]
    """For each fragment, the index of the first that is a section of the same piece."""

    def evidence(self, tissues: TissueManifest, cell_types: int) -> SlideEvidence:
        grades = dict.fromkeys(self.pieces, 0)
        for piece, fragment in zip(self.pieces, self.fragments, strict=True):
            grades[piece] = max(grades[piece], fragment.grade)
        areas_mm2 = self.tissue.areas_mm2
        called = np.concatenate([cells["called"] for cells in self.cells])
        return SlideEvidence(
            stain=self.survey.stain,
            mpp=max(max(scene.extent.pixel_size) for scene in self.survey.scenes),
            tissue_mm2=sum(areas_mm2[name] for name in tissues.analysed),
            artefact_mm2=sum(areas_mm2[name] for name in tissues.excluded),
            unreadable_mm2=self.tissue.unreadable_mm2,
            counts=np.bincount(called, minlength=cell_types),
            piece_grades=tuple(grades.values()),
        )
