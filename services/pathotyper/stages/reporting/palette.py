"""The report's colours. Those of cell types and tissue classes are alike in QuPath.

They follow Okabe and Ito's set for colour-blind readers, less its pink, which H&E would hide.
"""

from collections.abc import Sequence
from itertools import cycle

from pathotyper.models.bundles import TissueManifest

MARK_COLOUR = "#0033cc"
PAGE_COLOURS = {
    "ink": "#1d1b22",
    "soft": "#625e6b",
    "rule": "#dedbe2",
    "wash": "#f5f3f7",
    "finding": "#c98a1b",
    "below_threshold": "#dcecee",
    "above_threshold": "#ebe2f3",
    "lymphoid": "#5b2a86",
    "diffuse": "#0b6672",
    "pauci_immune": "#3d6b1f",
    "indeterminate": "#935700",
    "call": "#4a4753",  # Any other result.
}

_IMMUNE = {"plasma": "#ffe100", "lymphocyte": "#1fc3ff"}
_FIRST_CELLS = ("#009e73", "#d55e00")
_LAST_CELLS = ("#ffffff", "#e69f00", "#8c8c8c", "#0058a8", "#202020")
"""The dark ones come last, since fluorescence would hide them."""
_ANALYSED = (
    *("#009e73", "#f0c800", "#56b4e9", "#0072b2", "#d55e00"),
    *("#332288", "#999933", "#882255", "#aaffee", "#663300", "#bbbbbb"),  # A knee has ten tissues.
)
_EXCLUDED = "#303030"
_MARROW = {
    "white_cells": "#0072b2",
    "red_cells": "#d55e00",
    "stroma": "#009e73",
    "fat": "#f0c800",
    "grey_tissue": "#56b4e9",
}


def cell_colours(classes: Sequence[str]) -> dict[str, str]:
    unused = (colour for name, colour in _IMMUNE.items() if name not in classes)
    spare = cycle([*_FIRST_CELLS, *unused, *_LAST_CELLS])
    return {name: _IMMUNE.get(name) or next(spare) for name in classes}


def analysed_colours(tissues: Sequence[str]) -> dict[str, str]:
    """Return the colour of each tissue in which cells are counted, given all of them in order."""
    colours = dict(zip(tissues, cycle(_ANALYSED)))
    # A report's tables leave out the grey class, which has no share.
    is_marrow = _MARROW.keys() - {"grey_tissue"} <= colours.keys()
    return colours | {name: _MARROW[name] for name in colours if is_marrow and name in _MARROW}


def tissue_colours(manifest: TissueManifest) -> dict[str, str]:
    return analysed_colours(manifest.analysed) | dict.fromkeys(manifest.excluded, _EXCLUDED)


def rgb(colour: str) -> list[int]:
    """Return the red, green and blue of a hexadecimal colour.

    >>> rgb("#ff8000")
    [255, 128, 0]
    """
    return list(bytes.fromhex(colour[1:]))
