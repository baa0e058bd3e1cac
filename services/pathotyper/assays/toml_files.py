"""A user's small TOML file, as a record."""

import difflib
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from pathotyper.errors import InputRejected
from pathotyper.schema import Record, first_problem

MAX_BYTES = 2**16

RecordT = TypeVar("RecordT", bound=Record)


def read_text(path: Path, noun: str) -> str:
    """`noun` is what a message calls the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputRejected(f"The {noun} is larger than {MAX_BYTES // 2**10} KiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputRejected(f"The {noun} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputRejected(f"The {noun} is not UTF-8 text. Save it as that.") from None


def parse_toml(form: type[RecordT], text: str, noun: str) -> RecordT:
    try:
        content = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputRejected(f"The {noun} is not TOML: {error}.") from None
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
