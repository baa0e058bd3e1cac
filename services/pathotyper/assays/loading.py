"""Reading a recipe: one that ships beside this module, or a user's own file."""

import tomllib
from collections.abc import Collection
from pathlib import Path

from pydantic import ValidationError

from pathotyper.assays.recipe import Assay, Step
from pathotyper.errors import InputRejected
from pathotyper.schema import first_problem

MAX_BYTES = 2**16

_MODEL_KINDS = ("tissue", "nuclei", "cells")
_NEEDS_MODEL = {
    Step.DETECT: "nuclei",
    Step.MEASURE: "nuclei",
    Step.CONTEXT: "cells",
    Step.TYPE: "nuclei",
}


def shipped_assays() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_assay(source: str | Path) -> Assay:
    """The shipped recipe of that name, or the recipe in that `.toml` file."""
    shipped = shipped_assays()
    if source in shipped:
        return _read(shipped[str(source)])
    if Path(source).suffix.lower() != ".toml":
        raise InputRejected(
            f"There is no assay {str(source)!r}. Choose from: {', '.join(shipped)}; "
            "or give the path of a .toml recipe."
        )
    assay = _read(Path(source))
    if assay.name in shipped and assay != _read(shipped[assay.name]):
        raise InputRejected(
            f"The recipe differs from the shipped {assay.name}, so it needs a name of its own."
        )
    return assay


def _read(path: Path) -> Assay:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputRejected(f"The recipe is larger than {MAX_BYTES // 2**10} KiB.")
        assay = Assay.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputRejected(f"The recipe cannot be read: {error.strerror}.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputRejected(f"The recipe is not TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise InputRejected(f"The recipe is wrong: {first_problem(error)}.") from None
    if unknown := [kind for kind in assay.models if kind not in _MODEL_KINDS]:
        raise InputRejected(
            f"The recipe is wrong: there is no {unknown[0]!r} model. "
            f"The kinds are {', '.join(_MODEL_KINDS)}."
        )
    steps = _steps(assay.models)
    if assay.steps not in ((), steps):
        raise InputRejected("The recipe is wrong: its steps follow from its models; omit them.")
    return assay.model_copy(update={"steps": steps})


def _steps(kinds: Collection[str]) -> tuple[Step, ...]:
    return tuple(step for step in Step if step not in _NEEDS_MODEL or _NEEDS_MODEL[step] in kinds)
