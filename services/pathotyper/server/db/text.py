"""The one rule for text that users give."""

import unicodedata

from pathotyper.analysis import Biopsy
from pathotyper.analysis.specimen import described_biopsy
from pathotyper.core.text import without_direction_controls
from pathotyper.errors import InputRejected

MAX_NAME = 200
MAX_REASON = 1000


def clean(what: str, text: str | None, longest: int = MAX_NAME) -> str | None:
    """Return the text without outer spaces, or None if nothing is left."""
    text = unicodedata.normalize("NFC", without_direction_controls(text or "")).strip()
    if len(text) > longest or any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
        raise InputRejected(f"The {what} must be one line of at most {longest} characters.")
    return text or None


def required(what: str, text: str | None, longest: int = MAX_NAME) -> str:
    if (cleaned := clean(what, text, longest)) is None:
        raise InputRejected(f"Give a {what}.")
    return cleaned


def clean_fields(biopsy: Biopsy) -> Biopsy:
    return described_biopsy({name: clean(name, value) for name, value in biopsy})


def for_rest(message: str) -> str:
    """Return a reader's error with the REST field in place of the command line's option."""
    return message.replace("--mpp", "the `mpp` field")


def is_id(text: str) -> bool:
    """Return whether the text could be one of our ids.

    PostgreSQL refuses to compare some other text.
    """
    return text.isascii() and text.isalnum()
