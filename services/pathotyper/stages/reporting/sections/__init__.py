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
    Spectra,
    Turn,
    expected_turn,
    plain_turns,
    take_spectra,
)

SIZE_RATIO, EXPECTED_SIZE_RATIO = 1.25, 1.5
"""The most by which two sections differ in area, and in cells per area: for a plain match, and for
a section that lies where it was expected."""
LEAST_CELLS = 50
"""Fewer cells form no pattern to recognise."""
CRACK_UM = 200.0
"""Fragments this close may be whole in another section, so they are also compared together."""
DRIFT_UM, DRIFT_SHARE = 400.0, 0.05
"""How far a piece strays from its place as a section spreads on the water: this far, and this
share of its distance from the piece by which its place is known."""
BLOCK_UM = 25_000.0
"""The side of a paraffin block. Pieces further apart were not cut together."""
_OUTLINE_UM = 10.0


@dataclass(frozen=True)
class CutSection:
    """One fragment, or several that only cracks part."""

    scene: int
    whole_um: BaseGeometry
    cells_um: Floats
    outlines_um: dict[int, BaseGeometry]
    """Of its fragments, simplified, by index."""

    @cached_property
    def centre_um(self) -> complex:
        return complex(*self.whole_um.centroid.coords[0])

    @cached_property
    def spectra(self) -> Spectra:
        return take_spectra(self.whole_um, self.cells_um)


class _Match(NamedTuple):
    one: CutSection
    other: CutSection
    turn: Turn

    def carry(self, points_um: np.ndarray) -> np.ndarray:
        """Return where points about `one` recur about `other`. A point is a complex number."""
        return np.asarray(self.turn.apply(points_um - self.one.centre_um) + self.other.centre_um)


def group_sections(
    fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats], scenes: Sequence[int]
) -> list[int]:
    """Return, for each fragment, the index of the first one that is a section of the same piece.

    `centres_um` holds the centres of all of each fragment's cells.
    """
    sections = list_sections(fragments_um, centres_um, scenes)
    ratios = _ratios_apart(sections, len(fragments_um))
    pieces = DisjointSet(range(len(fragments_um)))
    for one, row in zip(sections, np.tril(ratios < SIZE_RATIO), strict=True):
        others = [sections[index] for index in np.flatnonzero(row)]
        if not others:
            continue
        # A piece changes along the ribbon, so a match with any of its sections will do.
        for index, turn in plain_turns(one.spectra, [each.spectra for each in others]):
            if _join(pieces, plain := _Match(one, others[index], turn)):
                for match in _match_neighbours(plain, sections, ratios):
                    _join(pieces, match)
    return [min(pieces.subset(index)) for index in range(len(fragments_um))]


def any_recurs(sections: Sequence[CutSection], elsewhere: Sequence[CutSection]) -> bool:
    """Return whether any section of one slide is plainly like one of another slide."""
    ratios = _size_ratios([*sections, *elsewhere])[: len(sections), len(sections) :]
    for one, row in zip(sections, ratios < EXPECTED_SIZE_RATIO, strict=True):
        others = [elsewhere[int(index)].spectra for index in np.flatnonzero(row)]
        if others and any(plain_turns(one.spectra, others)):
            return True
    return False


def list_sections(
    fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats], scenes: Sequence[int]
) -> list[CutSection]:
    """Return each fragment, and each cracked whole, that has enough cells to be recognised."""
    found = _all_sections(fragments_um, centres_um, scenes)
    return [each for each in found if len(each.cells_um) >= LEAST_CELLS]


def _all_sections(
    fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats], scenes: Sequence[int]
) -> Iterator[CutSection]:
    outlines = shapely.simplify(np.array(fragments_um, object), _OUTLINE_UM)
    cracked = DisjointSet(range(len(outlines)))
    for one, other in shapely.STRtree(outlines).query(outlines, "dwithin", CRACK_UM).T.tolist():
        if scenes[one] == scenes[other]:
            cracked.merge(one, other)
    alone = [[index] for index in range(len(outlines))]
    for members in [*alone, *(sorted(each) for each in cracked.subsets() if len(each) > 1)]:
        cells_um = np.concatenate([centres_um[index] for index in members])
        parts = shapely.get_parts([fragments_um[index] for index in members])
        own = {index: outlines[index] for index in members}
        yield CutSection(scenes[members[0]], shapely.MultiPolygon(list(parts)), cells_um, own)


def _size_ratios(sections: Sequence[CutSection]) -> Floats:
    """Return by what factor each pair differs, in area or cellularity."""
    areas = np.array([each.whole_um.area for each in sections])
    densities = np.array([len(each.cells_um) for each in sections]) / areas
    ratios = np.maximum(*(np.divide.outer(sizes, sizes) for sizes in (areas, densities)))
    return np.asarray(np.maximum(ratios, ratios.T))


def _ratios_apart(sections: Sequence[CutSection], fragments: int) -> Floats:
    """Return the size ratios within a slide: infinite for a pair that shares a fragment."""
    ratios = _size_ratios(sections)
    holders: list[list[int]] = [[] for _ in range(fragments)]
    for number, section in enumerate(sections):
        for index in section.outlines_um:
            holders[index].append(number)
    for numbers in filter(None, holders):
        ratios[np.ix_(numbers, numbers)] = np.inf
    return ratios


def _match_neighbours(
    plain: _Match, sections: Sequence[CutSection], ratios: Floats
) -> Iterator[_Match]:
    """Yield the matches among the sections that a plain match carries onto each other."""
    centres = np.array([each.centre_um for each in sections])
    scenes = np.array([each.scene for each in sections])
    away_um = np.abs(centres - plain.one.centre_um)
    for index in np.flatnonzero((scenes == plain.one.scene) & (away_um < BLOCK_UM)).tolist():
        one = sections[index]
        astray_um = np.abs(centres - plain.carry(centres[index]))
        near = (scenes == plain.other.scene) & (astray_um < DRIFT_UM + DRIFT_SHARE * away_um[index])
        alike = ratios[index] < EXPECTED_SIZE_RATIO
        for other in sorted(np.flatnonzero(near & alike).tolist(), key=astray_um.__getitem__):
            if turn := expected_turn(one.spectra, sections[other].spectra, plain.turn):
                yield _Match(one, sections[other], turn)
                break


def _join(pieces: DisjointSet, match: _Match) -> bool:
    """Join the fragments that a match lays on each other, and return whether any were apart."""

    def carry(points_um: np.ndarray) -> np.ndarray:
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
