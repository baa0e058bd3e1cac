"""A user's small TOML file, as a record."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from pathotyper.core.schema import Record, first_problem
from pathotyper.errors import InputRejected

MAX_BYTES = 2**16
_MAX_NESTING = 100
_DEEP_KEY = re.compile(rf"(?m)^(?:[^.\n]*\.){{{_MAX_NESTING}}}")
"""tomllib takes memory by the square of a dotted key's length."""

RecordT = TypeVar("RecordT", bound=Record)


def read_text(path: Path, noun: str) -> str:
    """Read a small UTF-8 file, or raise `InputRejected`.

    `noun` is what a message calls the file.
    """
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputRejected(f"The {noun} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputRejected(f"The {noun} is not UTF-8 text. Save it as that.") from None
    _check_size(text, noun)
    return text


def parse_toml(form: type[RecordT], text: str, noun: str) -> RecordT:
    _check_size(text, noun)
    if _DEEP_KEY.search(text):
        raise InputRejected(f"The {noun} has a line with {_MAX_NESTING} dots or more. Break it up.")
    try:
        return _as_record(form, tomllib.loads(text), noun)
    except RecursionError:
        raise InputRejected(f"The {noun} is nested too deeply.") from None
    except ValueError as error:  # also of a number with thousands of digits
        raise InputRejected(f"The {noun} is not TOML: {str(error)[:200]}.") from None


def _check_size(text: str, noun: str) -> None:
    if len(text) > MAX_BYTES:
        raise InputRejected(f"The {noun} is larger than {MAX_BYTES // 2**10} KiB.")


def _as_record(form: type[RecordT], content: dict[str, Any], noun: str) -> RecordT:
    keys = {key if key.lower() in content else key.lower(): value for key, value in content.items()}
    if unknown := [key for key in keys if key not in form.model_fields]:
        likely = difflib.get_close_matches(unknown[0], form.model_fields, n=1)
        advice = f" Is it {likely[0]!r}?" if likely else ""
        raise InputRejected(f"The {noun} has an unknown key, {unknown[0]!r}.{advice}")
    try:
        return form.model_validate(keys)
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        if len(place) > 1 and place[1] in form.model_fields:
            raise InputRejected(
                f"The {noun} has {place[1]} under [{place[0]}]. Move it above the first table."
            ) from None
        raise InputRejected(f"The {noun} is wrong: {first_problem(error)}.") from None
