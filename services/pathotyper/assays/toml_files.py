"""A user's small TOML file, as a record."""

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
        return form.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputRejected(f"The {noun} is not TOML: {error}.") from None
    except ValidationError as error:
        raise InputRejected(f"The {noun} is wrong: {first_problem(error)}.") from None
