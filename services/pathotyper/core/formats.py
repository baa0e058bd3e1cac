"""The format number of each kind of stored document.

A release raises a number if it writes what the release before could not read, as a new field is.
It still reads every earlier format. A document without a number is of format 1.
"""

from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

from pathotyper.errors import NewerFormat

FORMATS = {"analysis": 2, "archive": 1, "artefact": 2, "bundle": 2, "pin": 2, "report": 2}


def require_known_format(document: str, number: object) -> object:
    """Return the number, unless a later release wrote it."""
    if isinstance(number, int) and number > FORMATS[document]:
        raise NewerFormat(
            f"A later release of Pathotyper wrote this {document}: it has format {number}, and "
            f"this release reads up to {FORMATS[document]}. Upgrade Pathotyper."
        )
    return number


# As a record's first field, each refuses the document before any unknown field is blamed.
AnalysisFormat = Annotated[int, BeforeValidator(partial(require_known_format, "analysis"))]
BundleFormat = Annotated[int, BeforeValidator(partial(require_known_format, "bundle"))]
PinFormat = Annotated[int, BeforeValidator(partial(require_known_format, "pin"))]
