"""How many full-size pixels one pixel of a pyramid's level spans."""

import math
from collections.abc import Sequence

from pathotyper.slides.scan import StoredLevel

Size = tuple[int, int]

SCANNER_TILES_PX = (256, 512, 1024)
"""A converter that cuts a scanner's tiles anew keeps the padding to these."""
_LEAST_STATED = 1.1
"""Some writers repeat the full-size pixel's size on every level."""
_ROUNDING = 0.02
"""Of a pixel size that is stated to three digits or fewer."""


def downsamples(full_px: Size, level_px: Size) -> tuple[float, float]:
    """Return the reduction across and down of a level that shows just what the full size does.

    Scanners reduce by a whole factor and round the size, so the ratio of sizes is slightly off.

    >>> downsamples((46001, 32914), (2875, 2057))
    (16.0, 16.0)
    """
    ratio = max(full_px) / max(level_px)
    for factor in (2 ** round(math.log2(ratio)), max(1, round(ratio))):
        if _is_reduced_by(factor, full_px, level_px):
            return float(factor), float(factor)
    return full_px[0] / level_px[0], full_px[1] / level_px[1]


def level_reductions(levels: Sequence[StoredLevel]) -> list[tuple[float, float]]:
    """Return each level's reduction across and down, allowing for padding to whole tiles."""
    full, found = levels[0], [(1.0, 1.0)]
    for level in levels[1:]:
        factor = _padded_reduction(full, level, found[-1][0])
        found.append((factor, factor) if factor else downsamples(full.size_px, level.size_px))
    return found


def is_padded_copy(full_px: Size, level_px: Size, tile_px: Size, factor: float) -> bool:
    """Return whether reducing the full size and padding it to whole tiles gives the level's."""
    sides = zip(full_px, level_px, tile_px, strict=True)
    return all(math.ceil(full / factor / tile) * tile == side for full, side, tile in sides)


def has_same_shape(full_px: Size, level_px: Size) -> bool:
    return abs(level_px[1] - full_px[1] * level_px[0] / full_px[0]) < 2


def _padded_reduction(full: StoredLevel, level: StoredLevel, finer: float) -> float | None:
    """Return the reduction where padding hides it from the sizes, as it does in Philips's files."""
    sizes = full.size_px, level.size_px
    if has_same_shape(*sizes) and not (_is_whole_tiles(full) or _is_whole_tiles(level)):
        return None
    if full.stated_mpp and level.stated_mpp:
        stated = level.stated_mpp / full.stated_mpp
        if stated > _LEAST_STATED:
            if _is_reduced_by(stated, *sizes):
                return None
            factor = round(stated) if abs(round(stated) / stated - 1) < _ROUNDING else stated
            most_px = max(*level.tile_px, *SCANNER_TILES_PX)
            if all(
                abs(whole / factor - side) < most_px for whole, side in zip(*sizes, strict=True)
            ):
                return factor
    return 2 * finer if is_padded_copy(*sizes, level.tile_px, 2 * finer) else None


def _is_reduced_by(factor: float, full_px: Size, level_px: Size) -> bool:
    return all(abs(full / factor - side) < 1 for full, side in zip(full_px, level_px, strict=True))


def _is_whole_tiles(level: StoredLevel) -> bool:
    sides = zip(level.size_px, level.tile_px, strict=True)
    return not any(side % tile and side % min(SCANNER_TILES_PX) for side, tile in sides)
