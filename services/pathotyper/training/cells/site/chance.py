"""Telling a slide's own marks from another's. In dense tissue, most points are near a nucleus."""

import numpy as np
import shapely

from pathotyper.core.arrays import Floats

_FEWEST_MARKS = 5
_MOST_TRIED = 500
_TURNS = np.arange(24) * np.pi * (3 - np.sqrt(5))
_SHIFTS_UM = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) * np.linspace(8, 20, 24)[:, None]
_MOST_BEATEN = 0.36
"""Chance gives 0.5. CoNSeP's outlines give up to 0.14, and clicks that err by 2 µm give 0.25."""


def fits_by_chance(marks_um: Floats, centres_um: Floats) -> bool:
    """Say whether the marks, moved by a cell or two, would often fit the nuclei better."""
    if len(marks_um) < _FEWEST_MARKS or not len(centres_um):
        return False
    tried = marks_um[:: -(-len(marks_um) // _MOST_TRIED)]
    places = tried[:, None] + np.vstack([[0, 0], _SHIFTS_UM])
    _, apart_um = shapely.STRtree(np.asarray(shapely.points(centres_um))).query_nearest(
        shapely.points(places.reshape(-1, 2)), return_distance=True, all_matches=False
    )
    apart_um = apart_um.reshape(len(tried), -1)
    return bool((apart_um[:, 1:] < apart_um[:, :1]).mean() > _MOST_BEATEN)
