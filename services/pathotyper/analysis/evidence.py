"""What was found on a biopsy's slides, and how it adds up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.scale import NuclearScale
from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import CellsManifest

_SPECK_SHARE = 0.01
"""A slide with no more tissue than this share of the fullest slide's is blank, dust and all."""
_SHARPNESS = 3
"""Plain probabilities would add up to more plasma cells in a sheet of plain lymphocytes than the
threshold allows, and plain calls are too few to go by in a small sample."""


class ImmuneTypes(NamedTuple):
    """Where the two types that the pathotype rests on stand among a bundle's classes."""

    plasma: int
    lymphocyte: int


def immune_types(manifest: CellsManifest) -> ImmuneTypes:
    for name in ImmuneTypes._fields:
        if name not in manifest.classes:
            raise BundleRejected(
                f"The cell classifier has no class named {name!r}, which the pathotype needs. "
                "Train it with the labels 'plasma' and 'lymphocyte'."
            )
    return ImmuneTypes(*map(manifest.classes.index, ImmuneTypes._fields))


def immune_recall(manifest: CellsManifest) -> float:
    """Return the share of lymphocytes and plasma cells that is found and called either one."""
    immune = list(immune_types(manifest))
    calls = np.array(manifest.confusion)[immune]
    return manifest.detection_recall * float((calls[:, immune].sum() + 1) / (calls.sum() + 1))


def soft_counts(probabilities: Floats, call_weights: Sequence[float] = ()) -> Floats:
    """Return (n, k) soft counts: each cell's call, shared between the types that nearly won it.

    >>> soft_counts(np.array([[0.8, 0.2], [0.5, 0.5]]), call_weights=(1, 2)).round(2).tolist()
    [[0.89, 0.11], [0.11, 0.89]]
    """
    votes = (probabilities * np.array(call_weights or 1)) ** _SHARPNESS
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class SlideEvidence:
    stain: str
    mpp: float
    """The longer side of the slide's coarsest pixel."""
    tissue_mm2: float
    """The area in which cells were counted."""
    artefact_mm2: float
    unreadable_mm2: float
    counts: Ints
    """Cells by called type. It is empty if the assay finds no cells."""
    soft_counts: Floats
    """The same, as `soft_counts` gives them."""
    piece_grades: tuple[int, ...]
    """The highest aggregate grade (0 for none found, or sought) in each distinct piece of tissue.
    Repeated sections of one piece have a single entry."""
    excluded_fragments: int = 0
    blurred_mm2: float = 0
    """The part of `artefact_mm2` that is out of focus."""
    fat_mm2: float = 0
    """The part of `tissue_mm2` that is fat."""
    scale: NuclearScale | None = None
    """Where the nuclei can test the pixel size."""
    block: str | None = None


@dataclass(frozen=True)
class Evidence:
    """A biopsy. Counts add up. Areas average over the levels of a block, and the blocks add up."""

    slides: tuple[SlideEvidence, ...]

    @cached_property
    def used(self) -> dict[int, SlideEvidence]:
        """Return the slides that are not blank, by index, or every slide if all are blank."""
        least_mm2 = _SPECK_SHARE * max(slide.tissue_mm2 for slide in self.slides)
        every = dict(enumerate(self.slides))
        return {i: slide for i, slide in every.items() if slide.tissue_mm2 > least_mm2} or every

    @cached_property
    def blocks(self) -> list[list[int]]:
        """Return the indices of each block's slides. Letter case makes no other block."""
        blocks: dict[str, list[int]] = {}
        for index, slide in enumerate(self.slides):
            blocks.setdefault((slide.block or "").casefold(), []).append(index)
        return list(blocks.values())

    @cached_property
    def levels(self) -> list[list[int]]:
        """Return `blocks` without the blank slides."""
        return [[index for index in block if index in self.used] for block in self.blocks]

    def in_one_section(self, areas_mm2: Sequence[float]) -> float:
        """Return the area in one section through every block, given that on each slide."""
        return sum(
            sum(areas_mm2[index] for index in block) / max(len(levels), 1)
            for block, levels in zip(self.blocks, self.levels, strict=True)
        )

    def count_pieces(self, grade: int | None = None) -> int:
        """Count the distinct fragments, or those whose highest aggregate has this grade.

        Levels show the same pieces again, so each block counts by its level that has most.
        """
        found = [sum(grade in (None, each) for each in s.piece_grades) for s in self.slides]
        return sum(max((found[index] for index in levels), default=0) for levels in self.levels)

    @property
    def counts(self) -> Ints:
        return np.asarray(np.sum([slide.counts for slide in self.slides], axis=0))

    @property
    def soft_counts(self) -> Floats:
        return np.asarray(np.sum([slide.soft_counts for slide in self.slides], axis=0))

    @property
    def searched_mm2(self) -> float:
        """Return the tissue area of all slides together, by which counts are divided."""
        return sum(slide.tissue_mm2 for slide in self.slides)

    @property
    def tissue_mm2(self) -> float:
        return self.in_one_section([slide.tissue_mm2 for slide in self.slides])

    @property
    def artefact_mm2(self) -> float:
        found = [slide.artefact_mm2 * (i in self.used) for i, slide in enumerate(self.slides)]
        return self.in_one_section(found)

    @property
    def unreadable_mm2(self) -> float:
        """Blank slides count too: what could not be read may be why they seem blank."""
        return self.in_one_section([slide.unreadable_mm2 for slide in self.slides])

    def percent_of_specimen(self, area_mm2: float) -> float:
        """Return an area as a share of all that is not glass."""
        specimen_mm2 = self.tissue_mm2 + self.artefact_mm2 + self.unreadable_mm2
        return 100 * area_mm2 / specimen_mm2 if specimen_mm2 else 0.0
