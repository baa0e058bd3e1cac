"""From the classes in annotation files to a model's types."""

import re
from collections.abc import Iterable

from pathotyper.errors import InputRejected
from pathotyper.readouts.evidence import ImmuneTypes

_MOST_TYPES = 30
_LONGEST_NAME = 64
_NO_TYPE = re.compile(r"ignore|region|roi|.*\*")
"""QuPath ends a class with a star if it is not to be counted."""


def type_names(classes: Iterable[str | None]) -> dict[str, str]:
    """The type of each class that has one. Classes that differ only in case are one type, and
    the two that the pathotype needs get its names for them.

    >>> type_names(["Plasma cells", "Lining", "LINING", "Ignore*", None])
    {'Plasma cells': 'plasma', 'Lining': 'Lining', 'LINING': 'Lining'}
    """
    spellings = {name: name for name in ImmuneTypes._fields}
    names = {}
    for given in filter(None, dict.fromkeys(classes)):
        tidy = " ".join(given.split())
        if len(tidy) > _LONGEST_NAME or not tidy.isprintable():
            raise InputRejected(
                f"The class {tidy[:_LONGEST_NAME]!r} is too long, or not text. Use --rename."
            )
        key = tidy.casefold()
        singular = re.sub(r"([ _-]?cell)?s?$", "", key)
        if key and not _NO_TYPE.fullmatch(key):
            key = singular if singular in ImmuneTypes._fields else key
            names[given] = spellings.setdefault(key, tidy)
    if not names:
        raise InputRejected("No annotation has a class. Give each cell its type as a class.")
    if (count := len(set(names.values()))) > _MOST_TYPES:
        raise InputRejected(
            f"The annotations have {count} classes, and a model may have {_MOST_TYPES}. "
            "Cells of one type need the same class."
        )
    return names
