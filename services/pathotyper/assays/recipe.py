"""The form of a recipe, and the recipes that ship beside this module."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import Field

from pathotyper.errors import InputRejected
from pathotyper.schema import Record


class Step(StrEnum):
    """The kinds of task, upstream first."""

    SURVEY = "survey"
    CUT = "cut"
    LABEL = "label"
    MERGE = "merge"
    DETECT = "detect"
    MEASURE = "measure"
    CONTEXT = "context"
    TYPE = "type"
    REPORT = "report"


class Resolution(Record):
    """Pixel sizes, in micrometres."""

    working_mpp: float
    """Every slide is resampled to this."""
    evaluable_mpp: float
    """On a coarser slide, cells are found but the biopsy is not evaluable."""
    coarsest_mpp: float
    """A coarser slide is refused."""


class Gates(Record):
    """What a biopsy needs in order to be evaluable."""

    min_cells: int = Field(ge=1)
    min_fragments: int = Field(ge=1)
    max_artefact_percent: float
    """Of the area that is not glass."""
    max_unreadable_percent: float
    """Of the area that is not glass."""


class Assay(Record):
    name: str
    channels: tuple[str, ...]
    stain: str
    steps: tuple[Step, ...]
    readouts: tuple[Literal["pathotype"], ...]
    resolution: Resolution
    models: dict[str, str]
    """The starter bundle for each kind of model that the steps use."""
    gates: Gates


def load_assay(name: str) -> Assay:
    recipes = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
    if name not in recipes:
        raise InputRejected(f"There is no assay {name!r}. Choose from: {', '.join(recipes)}.")
    return Assay.model_validate(tomllib.loads(recipes[name].read_text(encoding="utf-8")))
