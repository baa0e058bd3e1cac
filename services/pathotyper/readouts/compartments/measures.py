"""The area of each tissue, and the cells within it, over a specimen's levels."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Bytes, Ints
from pathotyper.core.schema import Record


class SlideTotals(NamedTuple):
    """One slide's tissue areas and cell counts."""

    areas_mm2: Mapping[str, float]
    counts: Mapping[str, Ints]
    """For each tissue, its cells by type."""


class Compartment(Record):
    area_mm2: float
    """The mean over each block's levels that are not blank, summed over the blocks."""
    areas_mm2: tuple[float, ...]
    """On each slide."""
    percent: float | None
    """Of all the tissue that was analysed."""
    cells: int
    """Over all slides."""
    by_type: dict[str, int]
    per_mm2: dict[str, float] | None
    """The cells of all slides over the area of all slides. Null where there is no area."""


def count_by_tissue(
    hosts: Bytes, called: Bytes, tissues: Sequence[str], cell_types: int
) -> dict[str, Ints]:
    """Count the cells of each type in each tissue, from each cell's index into both."""
    pairs = hosts.astype(np.intp) * cell_types + called
    counts = np.bincount(pairs, minlength=len(tissues) * cell_types)
    return dict(zip(tissues, counts.reshape(len(tissues), cell_types), strict=True))


def join_levels(
    levels: Sequence[SlideTotals],
    in_one_section: Callable[[Sequence[float]], float],
    tissues: Sequence[str],
    cell_types: Sequence[str],
) -> dict[str, Compartment]:
    """Join the slides of a specimen, adding counts. `in_one_section` joins their areas.

    A level that lacks a tissue counts as 0 mm² of it.
    """
    whole_mm2 = sum(level.areas_mm2[name] for level in levels for name in tissues)
    compartments = {}
    for name in tissues:
        summed_mm2 = sum(level.areas_mm2[name] for level in levels)
        counts = np.sum([level.counts[name] for level in levels], axis=0)
        by_type = dict(zip(cell_types, counts.tolist(), strict=True))
        per_mm2 = {kind: round(n / summed_mm2, 1) for kind, n in by_type.items() if summed_mm2}
        compartments[name] = Compartment(
            area_mm2=round(in_one_section([level.areas_mm2[name] for level in levels]), 6),
            areas_mm2=tuple(round(level.areas_mm2[name], 6) for level in levels),
            percent=round(100 * summed_mm2 / whole_mm2, 3) if whole_mm2 else None,
            cells=sum(by_type.values()),
            by_type=by_type,
            per_mm2=per_mm2 or None,
        )
    return compartments
