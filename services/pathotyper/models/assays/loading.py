"""Reading a recipe: one that ships beside this module, or a user's own file."""

from pathlib import Path

from pathotyper.errors import InputRejected
from pathotyper.models.assays.recipe import Assay, Step
from pathotyper.models.assays.toml_files import parse_toml, read_text

_MODEL_KINDS = ("tissue", "nuclei", "cells", "embedding")


def shipped_assays() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_assay(source: str | Path) -> Assay:
    """Load the shipped recipe of that name, or the recipe in that `.toml` file."""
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
    assay = parse_toml(Assay, read_text(path, "recipe"), "recipe")
    if unknown := [kind for kind in assay.models if kind not in _MODEL_KINDS]:
        raise InputRejected(
            f"The recipe is wrong: there is no {unknown[0]!r} model. "
            f"The kinds are {', '.join(_MODEL_KINDS)}."
        )
    steps = with_steps(assay).steps
    if assay.steps not in ((), steps):
        raise InputRejected("The recipe is wrong: its steps follow from its models; omit them.")
    channels = () if assay.image_kind.has_markers else assay.channels  # A panel names them.
    return assay.model_copy(update={"steps": steps, "channels": channels})


def with_steps(assay: Assay) -> Assay:
    """Return the recipe with the steps that this release runs for its models."""
    left_out = {step for step in Step if step.model and step.model not in assay.models}
    left_out |= set() if assay.image_kind.has_markers else {Step.GATE}
    return assay.model_copy(update={"steps": tuple(step for step in Step if step not in left_out)})
