"""One block's cells, as the exports describe them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from pathotyper.arrays import Bools, Floats, Ints
from pathotyper.cells import Measures, Nuclei, Types
from pathotyper.geometry import Block
from pathotyper.workspace import Fragment

NO_FRAGMENT = 0

_REACH_UM = 12.0
"""A surface cell may be centred just outside the outline of its fragment."""


@dataclass(frozen=True)
class BlockCells:
    slide: int
    block: Block
    ids: Ints
    nuclei: Nuclei
    measures: Measures
    types: Types
    fragments: Ints
    """Each cell's fragment number, or `NO_FRAGMENT`."""
    rows: Ints
    """Where each cell stands in the block's stored tables."""

    def only(self, kept: Bools) -> "BlockCells":
        """These cells, under the ids that they have among all."""
        return BlockCells(
            slide=self.slide,
            block=self.block,
            ids=self.ids[kept],
            nuclei=self.nuclei.only(kept),
            measures=replace(self.measures, values=self.measures.values[kept]),
            types=Types(self.types.probabilities[kept], self.types.called[kept]),
            fragments=self.fragments[kept],
            rows=self.rows[kept],
        )


class FragmentFinder:
    """Says which of one scene's fragments each cell belongs to."""

    def __init__(self, fragments: Sequence[Fragment]) -> None:
        self._numbers = [fragment.number for fragment in fragments]
        self._tree = shapely.STRtree([shapely.from_wkb(f.outline_wkb) for f in fragments])
        shapely.prepare(self._tree.geometries)

    def numbers(self, centres_um: Floats) -> Ints:
        numbers = np.full(len(centres_um), NO_FRAGMENT, np.int32)
        low, high = centres_um.min(axis=0) - _REACH_UM, centres_um.max(axis=0) + _REACH_UM
        near = np.sort(self._tree.query(shapely.box(low[0], low[1], high[0], high[1])))
        for index in near:
            inside = shapely.contains_xy(self._tree.geometries[index], centres_um)
            numbers[inside] = self._numbers[index]
        strays = np.flatnonzero(numbers == NO_FRAGMENT)
        points = np.asarray(shapely.points(centres_um[strays]))
        for index in near:
            close = shapely.dwithin(self._tree.geometries[index], points, _REACH_UM)
            numbers[strays[close]] = self._numbers[index]
        return numbers
