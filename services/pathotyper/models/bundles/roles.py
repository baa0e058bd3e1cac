"""What an analysis does with each of a user's tissue classes, as their names suggest."""

import re
from collections.abc import Sequence
from typing import TypedDict

from pathotyper.errors import InputRejected

GLASS = "glass"

_BACKGROUND = r"glass|back ?ground|back|bg|empty|blank|white ?space|no[nt]? ?tissue"
_MARK = r"(.* )?(ink|pen|marker)( .*)?"
_ARTEFACT = r"(.* )?(art[ei]facts?|folds?|blur|blurry|out of focus)( .*)?"
_FAT = r"(.* )?(fat|adipose|adipocytes?)( .*)?"


class Roles(TypedDict):
    """The fields of a `TissueManifest`."""

    classes: tuple[str, ...]
    background: str
    excluded: tuple[str, ...]
    marks: tuple[str, ...]
    hollow: tuple[str, ...]


def spelt_as(names: Sequence[str], classes: Sequence[str], option: str) -> tuple[str, ...]:
    """Return the classes that `names` stand for, whatever their letter case."""
    known = {name.casefold(): name for name in classes}
    if unknown := [name for name in names if name.casefold() not in known]:
        raise InputRejected(
            f"{option} names {unknown[0]!r}, which is no class. They are: {', '.join(classes)}."
        )
    return tuple(known[name.casefold()] for name in names)


def named_background(classes: Sequence[str], chosen: str | None) -> str | None:
    """Return the chosen background, or else the class that is named as glass is.

    The chosen one may be a new class.
    """
    if chosen:
        return next((name for name in classes if name.casefold() == chosen.casefold()), chosen)
    found = _named(_BACKGROUND, classes)
    if len(found) > 1:
        raise InputRejected(
            f"Both {found[0]!r} and {found[1]!r} could be the glass. Choose with --background, "
            "or join them with --merge."
        )
    return found[0] if found else None


def fat_classes(classes: Sequence[str]) -> tuple[str, ...]:
    return _named(_FAT, classes)


def assign_roles(classes: Sequence[str], background: str, artefacts: Sequence[str]) -> Roles:
    """Give each class its role in an analysis.

    Without `artefacts`, they are known by their names. A new background is added last.
    """
    specimen = [name for name in classes if name != background]
    excluded = spelt_as(artefacts, specimen, "--artefact")
    excluded = excluded or _named(f"{_ARTEFACT}|{_MARK}", specimen)
    if set(specimen) <= set(excluded):
        raise InputRejected("Every class is glass or artefact. Annotate some tissue too.")
    return Roles(
        classes=tuple(dict.fromkeys([*classes, background])),
        background=background,
        excluded=excluded,
        marks=_named(_MARK, excluded),
        hollow=fat_classes([name for name in specimen if name not in excluded]),
    )


def _named(pattern: str, classes: Sequence[str]) -> tuple[str, ...]:
    words = (re.sub(r"[\W_]+", " ", name).strip().casefold() for name in classes)
    return tuple(
        name for name, own in zip(classes, words, strict=True) if re.fullmatch(pattern, own)
    )
