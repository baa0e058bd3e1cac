"""SDTM's test codes: eight characters at most, starting with a letter."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

_LETTERS = 8
_FIXED = {
    "pathotype": "PATHTYPE",
    "model_pathotype": "MODLTYPE",
    "plasma_percent": "PLASMPCT",
    "plasma_low_percent": "PLASMLOW",
    "plasma_high_percent": "PLASMHI",
    "plasma_counted_percent": "PLASMRAW",
    "plasma_model_percent": "PLASMMOD",
    "plasma_call": "PLASMCAL",
    "plasma_decisive": "PLASMDEC",
    "plasma_basis": "PLASMBAS",
    "aggregates": "AGGCNT",
    "aggregates_call": "AGGCALL",
    "aggregate_grade": "AGGGRADE",
    "low_infiltrate": "INFILLOW",
    "synovium_confirmed": "SYNCONF",
    "cells": "CELLCNT",
    "distinct_fragments": "FRAGCNT",
    "chondrocytes": "CHONDCNT",
    "chondrocyte_mean_area_um2": "CHONMEAN",
    "chondrocyte_median_area_um2": "CHONMEDA",
    "chondrocyte_median_diameter_um": "CHONDIAM",
}
_FAMILIES = {
    r"cells_in_(.+)": "CNT{}",
    r"cells_(.+)_in_(.+)": "{}N{}",
    r"(.+)_per_mm2_in_(.+)": "{}D{}",
    r"(?:median_distance_)?(.+)_to_(.+)_um": "{}TO{}",
    r"median_[^_]+_area_(.+)_um2": "{}SIZE",
    r"median_[^_]+_perimeter_(.+)_um": "{}PERI",
    r"cells_(.+)": "{}CNT",
    r"(.+)_percent": "{}PCT",
    r"(.+)_per_mm2": "{}DEN",
    r"area_(.+)_mm2": "{}AREA",
    r"percent_(.+)_positive": "{}POS",
    r"gate_(.+)": "{}GATE",
    r"(.+)_clustering_index": "{}CLUS",
    r"(.+)_hypertrophy_index": "{}HYPT",
    r"(.+)": "{}",
}
"""The first that fits a name gives its code. Each gap takes the start of a type or a tissue."""


def sdtm_codes(names: Sequence[str]) -> dict[str, str]:
    """Return a code for each read-out. Those that would share one end in a checksum.

    >>> sdtm_codes(["lymphocyte_percent", "cells_vessel_in_fat"])
    {'lymphocyte_percent': 'LYMPHPCT', 'cells_vessel_in_fat': 'VESNFAT'}
    """
    made = {name: _abbreviation(name) for name in names if name not in _FIXED}
    uses = Counter([*_FIXED.values(), *made.values()])
    made = {
        name: code if uses[code] == 1 else _told_apart(name, code) for name, code in made.items()
    }
    return {name: _FIXED.get(name) or made[name] for name in names}


def _abbreviation(name: str) -> str:
    fits = ((re.fullmatch(pattern, name, re.DOTALL), form) for pattern, form in _FAMILIES.items())
    parts, form = next((match.groups(), form) for match, form in fits if match)
    room = _LETTERS - len(form.replace("{}", ""))
    code = form.format(*(_start(part, (room + i) // len(parts)) for i, part in enumerate(parts)))
    return code if code[:1].isalpha() else f"X{code}"[:_LETTERS]


def _start(text: str, room: int) -> str:
    """The starts of its first two words, or of its only one."""
    first, second, *_ = *re.findall("[A-Z0-9]+", text.upper()), "", ""
    return str(first[: max(room - len(second), (room + 1) // 2)] + second)[:room]


def _told_apart(name: str, code: str) -> str:
    return code[:3] + np.base_repr(zlib.crc32(name.encode()) % 36**5, 36)
