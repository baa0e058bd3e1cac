"""Which stain a slide has, from its colours.

A stain's hue is the direction of its optical density around the grey axis, which does not change
with its amount. Pure haematoxylin lies at 66°, eosin at 122°, red cells near 175° and DAB at 204°.
Fast green, the counterstain of safranin O, lies below 50°. Safranin O itself overlaps with eosin
and red cells, so a patch of nothing else passes for it only where it is expected.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Bytes, Floats, Rgb
from pathotyper.models.assays import Stain
from pathotyper.stages.tiling.signs import BLACK

PATCH_MPP = 2.0
"""Nuclei are still apart from cytoplasm at this size, and the noise of compression is gone."""

_EOSIN_HUES = (76, 185)
_PINK_HUES = (95, 165)
_BROWN_HUES = (185, 250)
_GREEN_HUES = (0, 52)
_NOT_GREEN_HUES = (35, 340)
_RED_HUES = (158, 195)
_MATRIX_HUES = (138, 195)
_WHITE = np.full(3, 255.0)
_MIN_CHROMA = 0.03
_MIN_CONTRAST = 8
_MAX_GLASS_EOSIN = 0.1
_MIN_STAINED_PX = 22
_MIN_STAINED_SHARE = 0.01
_MIN_GREY_SHARE = 0.15
_MIN_EOSIN_SHARE = 0.08
_MIN_BROWN_SHARE = 0.02
_MAX_ORANGE_RED_SHARE = 0.14
"""Red's share of the optical density is 0.17 in pure DAB, and 0.08 in Orange G."""
_MIN_GREEN_SHARE = 0.1
_MIN_GREEN_MATRIX_SHARE = 0.15
_MIN_LONE_DYE_SHARE = 0.35
_MIN_MATRIX_SHARE = 0.25
_MIN_MATRIX_CHROMA = 0.1
_MAX_MATRIX_RIPPLE = 0.11
_MAX_GLASS_RIPPLE = 10
_PALEST_PERCENTILE = 97
_VOTES = 16
_MIN_VOTE_SHARE = 0.2


def slide_stain(patches: Iterable[Rgb], expected: str = "H&E") -> Stain:
    """Return the stain that patches of a slide agree on. Ink and dirt may spoil most of them.

    Patches are drawn only until enough have shown something.
    """
    stains = (patch_stain(patch, expected) for patch in patches)
    votes: Counter[Stain] = Counter(islice((s for s in stains if s != "none"), _VOTES))
    if not votes:
        return "none"
    if 2 * votes["safranin O"] > votes.total():
        return "safranin O"
    brown: Stain = "DAB" if votes["DAB"] >= votes["H&E with Orange G"] else "H&E with Orange G"
    named: Stain = brown if 2 * votes[brown] > votes["H&E"] else "H&E"
    return named if votes[named] >= _MIN_VOTE_SHARE * votes.total() else votes.most_common(1)[0][0]


def patch_stain(patch: Rgb, expected: str = "H&E") -> Stain:
    """Return the stain of a patch at `PATCH_MPP`, judged where its detail is as fine as cells'."""
    detail = _detail(patch)
    stain = _stain_against(_glass(patch), patch, detail, expected)
    if stain in ("H&E", "safranin O") or not detail.any():
        return stain
    # Under yellowed mountant or tinted light, faded eosin looks brown or blue unless glass is in
    # sight. The patch's palest places share the tint, and a true brown stays brown against them.
    lightness = patch.sum(axis=2, dtype=np.int32)
    palest = patch[lightness >= np.percentile(lightness, _PALEST_PERCENTILE)].mean(axis=0)
    return "H&E" if _stain_against(palest, patch, detail, "H&E") == "H&E" else stain


def _stain_against(glass: Floats, patch: Rgb, detail: Bools, expected: str) -> Stain:
    densities = _coloured(patch[detail], glass, _MIN_CHROMA)
    hues = _hues(densities)
    if len(hues) < max(_MIN_STAINED_PX, _MIN_STAINED_SHARE * detail.size, 0.2 * detail.sum()):
        return "other" if detail.mean() > _MIN_GREY_SHARE else "none"
    if expected == "safranin O" and (
        _between(hues, _RED_HUES).mean() >= _MIN_LONE_DYE_SHARE or _is_matrix(patch)
    ):
        return "safranin O"
    brown = _between(hues, _BROWN_HUES)
    if brown.mean() >= _MIN_BROWN_SHARE and brown.mean() > _between(hues, _PINK_HUES).mean():
        red, green, blue = densities[brown].sum(axis=0)
        return "H&E with Orange G" if red < _MAX_ORANGE_RED_SHARE * (red + green + blue) else "DAB"
    fast_green = _between(hues, _GREEN_HUES).mean()
    if _between(hues, _EOSIN_HUES).mean() >= _MIN_EOSIN_SHARE:
        has_green = fast_green >= _MIN_GREEN_SHARE and (
            expected == "safranin O" or _is_green(patch[~detail], glass)
        )
        return "safranin O" if has_green else "H&E"
    is_counterstain = expected == "safranin O" and fast_green >= _MIN_LONE_DYE_SHARE
    return "safranin O" if is_counterstain else "other"


def _is_green(between_cells: Rgb, glass: Floats) -> bool:
    """Whether fast green lies between the cells. A blue haematoxylin has its hue only in nuclei."""
    hues = _hues(_coloured(between_cells, glass, _MIN_CHROMA))
    return bool(np.sum(~_between(hues, _NOT_GREEN_HUES)) > _MIN_GREEN_MATRIX_SHARE * len(hues))


def _is_matrix(patch: Rgb) -> bool:
    """Whether much of the colour is pink or green, and as even as cartilage. Eosin's is fibrous."""
    # Judged against the brightness, since everything is even in a dark photograph.
    even = _ripple(patch) < _MAX_MATRIX_RIPPLE * patch[..., 1]
    hues = _hues(_coloured(patch[even], _WHITE, _MIN_MATRIX_CHROMA))
    matrix = np.sum(_between(hues, _MATRIX_HUES) | _between(hues, _GREEN_HUES))
    coloured = len(_coloured(patch.reshape(-1, 3), _WHITE, _MIN_MATRIX_CHROMA))
    return bool(matrix > _MIN_MATRIX_SHARE * coloured)


def _ripple(patch: Rgb) -> Bytes:
    """How much green differs among each pixel and its neighbours."""
    spread = cv2.morphologyEx(patch[..., 1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.asarray(spread, np.uint8)


def _detail(patch: Rgb) -> Bools:
    """Pixels near something small and dark. Ink lies out of focus, and has none."""
    small = cv2.morphologyEx(patch[..., 1], cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))
    return np.asarray((small >= _MIN_CONTRAST) & (patch.max(axis=2) >= BLACK))


def _glass(patch: Rgb) -> Floats:
    """The colour of the light: that of the lightest even area, or white if there is none."""
    green = patch[..., 1]
    glass = (_ripple(patch) < _MAX_GLASS_RIPPLE) & (green >= 0.9 * np.percentile(green, 99))
    if glass.mean() < 0.1:
        return _WHITE
    colour: Floats = np.median(patch[glass], axis=0)
    is_cytoplasm = _between(
        _hues(_coloured(colour[None], _WHITE, _MAX_GLASS_EOSIN)), _PINK_HUES
    ).any()
    return _WHITE if is_cytoplasm else colour


def _coloured(pixels: Rgb | Floats, glass: Floats, min_chroma: float) -> Floats:
    """The optical densities of the pixels that have a colour."""
    densities: Floats = -np.log((pixels + 1.0) / (glass + 1))
    return densities[np.abs(_around_grey(densities)) >= min_chroma]


def _hues(densities: Floats) -> Floats:
    """In degrees."""
    return np.angle(_around_grey(densities), deg=True) % 360


def _around_grey(densities: Floats) -> Floats:
    red, green, blue = densities.T
    return np.asarray(red - (green + blue) / 2 + 1j * np.sqrt(0.75) * (green - blue))


def _between(hues: Floats, limits: tuple[int, int]) -> Bools:
    return (hues >= limits[0]) & (hues < limits[1])
