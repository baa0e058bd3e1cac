"""The names of markers, as people write them."""

import re
from collections.abc import Collection, Sequence
from typing import Any

_NUCLEAR_NAMES = (r"dapi|hoechst|draq|syto|to-?pro", r"nucle[aiu]|dna|histone|\bh3\b|405")
"""The dyes come first, since the rest are also found in the names of antibodies."""


def nuclear_position(names: Sequence[str]) -> int | None:
    """Return which of these names shows nuclei, if a name says so or there is only one."""
    found = (
        position
        for pattern in _NUCLEAR_NAMES
        for position, name in enumerate(names)
        if re.search(pattern, name, re.IGNORECASE)
    )
    return next(found, 0 if len(names) == 1 else None)


def as_spelt(given: Any, markers: Collection[str]) -> Any:
    """Return a marker, a list of them or a table by them, in the letter case of [channels]."""
    if isinstance(given, list):
        return [as_spelt(each, markers) for each in given]
    if isinstance(given, dict):
        table = {as_spelt(key, markers): value for key, value in given.items()}
        if len(table) < len(given):
            raise ValueError("a marker is named twice")
        return table
    known = {marker.casefold(): marker for marker in markers}
    return known.get(given.strip().casefold(), given) if isinstance(given, str) else given


def rule_terms(rule: Any, markers: Collection[str]) -> Any:
    """Split a type's rule into its markers, each with its sign.

    A marker's own name may hold a hyphen.

    >>> rule_terms("cd3+PD-1−, HLA DR+", ["CD3", "PD-1"])
    ['CD3+', 'PD-1-', 'HLA DR+']
    """
    if isinstance(rule, list | tuple):
        rule = " ".join(map(str, rule))
    if not isinstance(rule, str):
        return rule
    known = "|".join(map(re.escape, sorted(markers, key=len, reverse=True)))
    term = rf"(?i)({known}) *([+−–-])|([^ ,/].*?)(?:([+−–-])(?=[ ,/]|$)|$)"
    return [
        as_spelt(marker or unknown, markers) + re.sub("[−–]", "-", sign or its_sign)
        for marker, sign, unknown, its_sign in re.findall(term, " ".join(rule.split()))
    ]
