"""From the classes in annotation files to a model's types."""

import re
from collections.abc import Iterable

from pathotyper.errors import InputRejected
from pathotyper.training.cells.type_names import LONGEST_TYPE, MAX_TYPES, standard_name

NO_CLASS = "No annotation has a class. Give each cell its type as a class."
_NO_TYPE = re.compile(r"ignore|region|roi|.*\*")
"""QuPath ends a class with a star if it is not to be counted."""


def type_names(classes: Iterable[str | None]) -> dict[str, str]:
    """Return the type of each class that has one.

    Classes that differ only in case are one type, and the two that the pathotype needs get its
    names for them.

    >>> type_names(["Plasma cells", "Lining", "LINING", "Ignore*", None])
    {'Plasma cells': 'plasma', 'Lining': 'Lining', 'LINING': 'Lining'}
    """
    spellings: dict[str, str] = {}
    names = {}
    for given in filter(None, dict.fromkeys(classes)):
        tidy = standard_name(" ".join(given.split()))
        if len(tidy) > LONGEST_TYPE or not tidy.isprintable():
            raise InputRejected(
                f"The class {tidy[:LONGEST_TYPE]!r} is too long, or not text. Use --rename."
            )
        key = tidy.casefold()
        if key and not _NO_TYPE.fullmatch(key):
            names[given] = spellings.setdefault(key, tidy)
    if (count := len(set(names.values()))) > MAX_TYPES:
        raise InputRejected(
            f"The annotations have {count} classes, and a model may have {MAX_TYPES}. "
            "Cells of one type need the same class."
        )
    return names
