"""One block's cells, as the exports describe them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from pathotyper.analysis import Fragment, Workspace
from pathotyper.analysis.cells import Measures, Nuclei, Types
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.geometry import Block, PixelSize
from pathotyper.stages.reporting.rings import Rings, slide_rings

NO_FRAGMENT = 0

_REACH_UM = 12.0
"""A surface cell may be centred just outside the outline of its fragment."""


@dataclass(frozen=True)
class BlockCells:
    slide: int
    block: Block
    pixel_size: PixelSize
    working_mpp: float
    ids: Ints
    nuclei: Nuclei
    measures: Measures
    types: Types
    fragments: Ints
    """Each cell's fragment number, or `NO_FRAGMENT`."""
    rows: Ints
    """Where each cell stands in the block's stored tables."""

    @property
    def centres_px(self) -> Floats:
        return self.pixel_size.um_to_slide(self.nuclei.centres_um).round(2)

    @cached_property
    def rings(self) -> Rings:
        return slide_rings(self.nuclei.outlines_um, self.pixel_size, self.working_mpp)

    def only(self, kept: Bools) -> "BlockCells":
        """Return only the `kept` cells, under the ids that they have among all."""
        return replace(
            self,
            ids=self.ids[kept],
            nuclei=self.nuclei.only(kept),
            measures=replace(self.measures, values=self.measures.values[kept]),
            types=Types(self.types.probabilities[kept], self.types.called[kept]),
            fragments=self.fragments[kept],
            rows=self.rows[kept],
        )


class CellReader:
    """Reads a biopsy's scenes in order, and numbers their cells."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._next_id = 0
        self.devices: set[str] = set()
        """Those that found the cells read so far."""

    def blocks(
        self, slide: int, scene: int, kept: Sequence[Fragment], excluded: Sequence[Fragment]
    ) -> Iterator[BlockCells]:
        """Yield the blocks that hold cells, less the cells of the slide's `excluded` fragments."""
        workspace, survey = self._workspace, self._workspace.survey(slide).scenes[scene]
        every = sorted([*kept, *excluded], key=lambda fragment: fragment.number)
        finder = FragmentFinder([fragment for fragment in every if fragment.scene == scene])
        for block in survey.blocks if workspace.cell_types else ():
            nuclei = workspace.load(Nuclei, slide, block)
            if not len(nuclei):
                continue
            self.devices.add(nuclei.device)
            first_id, self._next_id = self._next_id, self._next_id + len(nuclei)
            cells = BlockCells(
                slide=slide,
                block=block,
                pixel_size=survey.extent.pixel_size,
                working_mpp=workspace.analysis.grid.mpp,
                ids=np.arange(first_id, self._next_id),
                nuclei=nuclei,
                measures=workspace.load(Measures, slide, block),
                types=workspace.load(Types, slide, block),
                fragments=finder.numbers(nuclei.centres_um),
                rows=np.arange(len(nuclei)),
            )
            stay = ~np.isin(cells.fragments, [fragment.number for fragment in excluded])
            if stay.any():
                yield cells if stay.all() else cells.only(stay)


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
