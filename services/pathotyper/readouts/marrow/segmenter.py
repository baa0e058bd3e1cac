"""White cells, red cells, stroma and fat, by rules of colour and shape.

The rules were set by eye on public fields. No marrow with labelled pixels is public.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pathotyper.core.arrays import Bools, Bytes, Floats, Rgb
from pathotyper.geometry import Box
from pathotyper.models.bundles import TissueManifest
from pathotyper.readouts.marrow.tissues import FAT, GREY_TISSUE, RED_CELLS, STROMA, WHITE_CELLS
from pathotyper.stages.segmentation.classes import Segmenter, element_px
from pathotyper.stages.segmentation.views import View, rescaled_box

RULES_MPP = 1.0
"""So every size below is both in pixels and in micrometres."""

_CONTEXT_UM = 24
_SMALLEST_FAT_UM = 11
_PALEST_STAIN, _FAINTEST_PINK = 165, 34
"""An empty place has more green than the first, and red above its green by less than the second."""
_PALEST_GREY = 225
_EOSIN_RED = 190
_LARGEST_NUCLEUS_UM = 15
_NUCLEUS_SHADE = 0.66
"""Haematoxylin takes red light, of which a nucleus passes less than this share of its surround."""
_REDDEST = 35
"""Anything dark with more red than this above its blue is a fibre or blood, and no nucleus."""
_CYTOPLASM_UM = 2
_BLOOD_BLUE_SHARE, _BLOOD_DENSITY = 0.62, 0.5
"""Beyond what it takes of red, blood takes this share as much blue as green; eosin takes half."""
_GHOST_UM, _GHOST_CONTRAST, _GHOST_SHARE = 7, 25, 0.14
_GAP_UM = 11

_DENSITY: Floats = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
_DIAGONAL, _ROW = np.eye(_GHOST_UM - 2, dtype=np.uint8), np.ones((1, _GHOST_UM), np.uint8)
_LINES = (_ROW, _ROW.T, _DIAGONAL, _DIAGONAL[::-1].copy())


class MarrowSegmenter(NamedTuple):
    """Marrow's rules, in a tissue model's place.

    The general model finds artefacts, glass and sheets of fat.
    """

    manifest: TissueManifest
    general: Segmenter | None
    """None for a grey image, which it would take for ink."""

    def classify(self, view: View, box: Box, rim: int = 0) -> Bytes:
        step_px, code = element_px(view.mpp), self.manifest.classes.index
        elements = box.coarsened(step_px).grown(rim)
        inner = rescaled_box(elements, step_px * view.mpp, RULES_MPP)
        outer = inner.grown(_CONTEXT_UM)
        pixels, glass = view.rescaled(outer, RULES_MPP), code(self.manifest.background)

        def mostly(mask: Bools) -> Bools:
            shares = mask[inner.slices_in(outer)].astype(np.float32)
            size = (elements.width, elements.height)
            return np.asarray(cv2.resize(shares, size, interpolation=cv2.INTER_AREA) >= 0.5)

        if self.general is None:
            empty = mostly(_wide(pixels[..., 1] > _PALEST_GREY))
            return np.where(empty, glass, code(GREY_TISSUE)).astype(np.uint8)
        cells = white_cells(pixels)
        nucleated = mostly(cells)
        found = [
            (mostly(empty_spaces(pixels)), FAT),
            (nucleated, WHITE_CELLS),
            (mostly(red_cells(pixels, cells)), RED_CELLS),
            (mostly(_between(cells)), WHITE_CELLS),
        ]
        classes = np.select([mask for mask, _ in found], [code(n) for _, n in found], code(STROMA))
        general, known = self.general.classify(view, box, rim), self.general.manifest.classes
        # The general model has never seen bone or a pool of blood, which are as even as a blur.
        doubtful = ~mostly(_even_eosin(pixels))
        for name in (self.manifest.background, *self.manifest.excluded):
            is_mark = name in self.manifest.marks
            classes[(general == known.index(name)) & (doubtful | is_mark)] = code(name)
        classes[(general == known.index(FAT)) & doubtful & ~nucleated] = code(FAT)
        return classes.astype(np.uint8)


def empty_spaces(pixels: Rgb) -> Bools:
    """Return a mask of the places without stain that are wider than a cell."""
    red, green, _ = cv2.split(pixels)
    return _wide((green > _PALEST_STAIN) & (cv2.subtract(red, green) < _FAINTEST_PINK))


def white_cells(pixels: Rgb) -> Bools:
    """Return a mask of the nuclei, each with a rim of cytoplasm.

    Nucleated red precursors are among them.
    """
    red, _, blue = cv2.split(pixels)
    surround = cv2.morphologyEx(red, cv2.MORPH_CLOSE, _disc(_LARGEST_NUCLEUS_UM))
    dark = (red < np.float32(_NUCLEUS_SHADE) * surround) & (cv2.subtract(red, blue) < _REDDEST)
    nuclei = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, _disc(3))
    return np.asarray(cv2.dilate(nuclei, _disc(2 * _CYTOPLASM_UM + 1)) > 0)


def red_cells(pixels: Rgb, nucleated: Bools) -> Bools:
    """Return a mask of what is redder than eosin, or is packed with pale discs.

    Those are the ghosts that acid leaves when it decalcifies.
    """
    red, green, blue = _DENSITY[np.moveaxis(pixels, 2, 0)]
    blood = (green - red > _BLOOD_DENSITY) & (blue - red > _BLOOD_BLUE_SHARE * (green - red))
    paler = cv2.morphologyEx(pixels[..., 1], cv2.MORPH_TOPHAT, _disc(_GHOST_UM))
    # The clefts between fibres are pale too, but long.
    lines = [cv2.morphologyEx(paler, cv2.MORPH_OPEN, line) for line in _LINES]
    discs = (paler - np.max(lines, axis=0) > _GHOST_CONTRAST) & ~nucleated
    share = cv2.blur(discs.astype(np.float32), (2 * _GHOST_UM + 1,) * 2)
    return np.asarray(blood | (share > _GHOST_SHARE))


def _even_eosin(pixels: Rgb) -> Bools:
    """Blurred marrow is darker in red than this, for its nuclei are mixed in."""
    red, green, _ = cv2.split(pixels)
    return _wide((red >= _EOSIN_RED) & (cv2.subtract(red, green) >= _FAINTEST_PINK))


def _between(cells: Bools) -> Bools:
    """With the gaps that are too narrow to be anything but more cytoplasm."""
    return np.asarray(cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_CLOSE, _disc(_GAP_UM)) > 0)


def _wide(mask: Bools) -> Bools:
    whole = cv2.medianBlur(mask.view(np.uint8), 3)
    return np.asarray(cv2.morphologyEx(whole, cv2.MORPH_OPEN, _disc(_SMALLEST_FAT_UM)) > 0)


def _disc(diameter: int) -> cv2.typing.MatLike:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
