"""The names that users give to cell types."""

import re

from pathotyper.analysis.evidence import ImmuneTypes

MAX_TYPES = 30
LONGEST_TYPE = 64
IGNORED_CLASS = "Ignore*"
"""QuPath's own class for what is not to be counted."""


def standard_name(name: str) -> str:
    """Return the pathotype's name for a lymphocyte or plasma cell, and any other name unchanged.

    >>> [standard_name(name) for name in ("Plasma cells", "Lymphocytes", "Lining cells")]
    ['plasma', 'lymphocyte', 'Lining cells']
    """
    singular = re.sub(r"([ _-]?cell)?s?$", "", name.casefold())
    return singular if singular in ImmuneTypes._fields else name
