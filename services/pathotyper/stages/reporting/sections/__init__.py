"""Which fragments of a slide are repeated sections of one piece of tissue.

A ribbon repeats each piece, shifted, turned or flipped and slightly deformed. Some sections are
plainly alike. The motion from one such to the other then shows where their neighbours recur, and
there less likeness is needed, so that a folded, torn or cropped section is matched too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats
from pathotyper.stages.reporting.sections.likeness import (
    Signature,
    Turn,
    expected_turn,
    plain_turns,
    take_signature,
)

SIZE_RATIO = 1.5
"""The most by which two sections differ in area, and in cells per area."""
LEAST_CELLS = 50
"""Fewer cells form no pattern to recognise."""
CRACK_UM = 200.0
"""Fragments this close may be whole in another section, so they are also compared together."""
DRIFT_UM, DRIFT_SHARE = 300.0, 0.15
"""How far a piece strays from its place as a section spreads on the water: this far, and this
share of its distance from the piece by which its place is known."""
_OUTLINE_UM = 10.0


@dataclass(frozen=True)
class _Section:
    """One fragment, or several that only cracks part."""

    scene: int
    outlines_um: dict[int, BaseGeometry]
    """By the fragment's index."""
    cells_um: Floats

    @cached_property
    def whole_um(self) -> BaseGeometry:
        return shapely.multipolygons(shapely.get_parts(list(self.outlines_um.values())))

    @cached_property
    def centre_um(self) -> complex:
        return complex(*self.whole_um.centroid.coords[0])

    @cached_property
    def signature(self) -> Signature:
        return take_signature(self.whole_um, self.cells_um)


class _Match(NamedTuple):
    one: _Section
    other: _Section
    turn: Turn

    def carry(self, points_um: np.ndarray) -> np.ndarray:
        """Return where points about `one` recur about `other`. A point is a complex number."""
        return self.turn.apply(points_um - self.one.centre_um) + self.other.centre_um


def group_sections(
    fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats], scenes: Sequence[int]
) -> list[int]:
    """Return, for each fragment, the index of the first one that is a section of the same piece.

    `centres_um` holds the centres of all of each fragment's cells.
    """
    sections = [
        each
        for each in _list_sections(fragments_um, centres_um, scenes)
        if len(each.cells_um) >= LEAST_CELLS
    ]
    comparable = _comparable(sections, len(fragments_um))
    pieces = DisjointSet(range(len(fragments_um)))
    for one, row in zip(sections, np.tril(comparable), strict=True):
        others = [sections[index] for index in np.flatnonzero(row)]
        if not others:
            continue
        # A piece changes along the ribbon, so a match with any of its sections will do.
        for index, turn in plain_turns(one.signature, [each.signature for each in others]):
            if _join(pieces, plain := _Match(one, others[index], turn)):
                for match in _match_neighbours(plain, sections, comparable):
                    _join(pieces, match)
    return [min(pieces.subset(index)) for index in range(len(fragments_um))]


def _list_sections(
    fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats], scenes: Sequence[int]
) -> Iterator[_Section]:
    outlines = shapely.simplify(np.array(fragments_um, object), _OUTLINE_UM)
    cracked = DisjointSet(range(len(outlines)))
    for one, other in shapely.STRtree(outlines).query(outlines, "dwithin", CRACK_UM).T.tolist():
        if scenes[one] == scenes[other]:
            cracked.merge(one, other)
    alone = [[index] for index in range(len(outlines))]
    for members in [*alone, *(sorted(each) for each in cracked.subsets() if len(each) > 1)]:
        cells_um = np.concatenate([centres_um[index] for index in members])
        yield _Section(scenes[members[0]], {index: outlines[index] for index in members}, cells_um)


def _comparable(sections: Sequence[_Section], fragments: int) -> np.ndarray:
    """Return which pairs are alike in size and cellularity, and have no fragment in common."""
    areas = np.array([each.whole_um.area for each in sections])
    densities = np.array([len(each.cells_um) for each in sections]) / areas
    ratios = np.maximum(*(np.divide.outer(sizes, sizes) for sizes in (areas, densities)))
    comparable = np.maximum(ratios, ratios.T) < SIZE_RATIO
    holders: list[list[int]] = [[] for _ in range(fragments)]
    for number, section in enumerate(sections):
        for index in section.outlines_um:
            holders[index].append(number)
    for numbers in filter(None, holders):
        comparable[np.ix_(numbers, numbers)] = False
    return np.asarray(comparable)


def _match_neighbours(
    plain: _Match, sections: Sequence[_Section], comparable: np.ndarray
) -> Iterator[_Match]:
    """Yield the matches among the sections that a plain match carries onto each other."""
    centres = np.array([each.centre_um for each in sections])
    scenes = np.array([each.scene for each in sections])
    for index in np.flatnonzero(scenes == plain.one.scene):
        one = sections[index]
        astray_um = np.abs(centres - plain.carry(centres[index]))
        drift_um = DRIFT_UM + DRIFT_SHARE * abs(one.centre_um - plain.one.centre_um)
        near = comparable[index] & (scenes == plain.other.scene) & (astray_um < drift_um)
        for other in sorted(np.flatnonzero(near), key=astray_um.__getitem__):
            if turn := expected_turn(one.signature, sections[other].signature, plain.turn):
                yield _Match(one, sections[other], turn)
                break


def _join(pieces: DisjointSet, match: _Match) -> bool:
    """Join the fragments that a match lays on each other, and return whether any were apart."""

    def carry(points_um: Floats) -> Floats:
        moved = match.carry(points_um[:, 0] + 1j * points_um[:, 1])
        return np.column_stack([moved.real, moved.imag])

    before, others = pieces.n_subsets, list(match.other.outlines_um.items())
    tree = shapely.STRtree([outline for _, outline in others])
    for index, outline in match.one.outlines_um.items():
        moved = shapely.transform(outline, carry)
        for other, target in map(others.__getitem__, tree.query(moved)):
            if not pieces.connected(index, other) and _mostly_shared(moved, target):
                pieces.merge(index, other)
    return bool(pieces.n_subsets < before)


def _mostly_shared(one: BaseGeometry, other: BaseGeometry) -> bool:
    # Simplifying and turning can make the parts of an outline touch, which a buffer mends.
    shared = one.buffer(0) & other.buffer(0)
    return bool(shared.area > min(one.area, other.area) / 2)
