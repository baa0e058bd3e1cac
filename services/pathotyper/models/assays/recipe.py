"""The form of a recipe."""

import re
from enum import StrEnum
from typing import Literal, Self, get_args

from pydantic import Field, JsonValue, field_validator, model_validator

from pathotyper.core.schema import Record
from pathotyper.models.assays.image_kinds import BRIGHTFIELD, FLUORESCENCE, ImageKind

Stain = Literal[
    "H&E",
    "H&E with Orange G",
    "swapped H&E",
    "safranin O",
    "DAB",
    "fluorescence",
    "grey",
    "other",
    "none",
]
"""What the survey can tell from a slide's colours. It says `grey` only where that is accepted."""


class Step(StrEnum):
    """The kinds of task, upstream first."""

    # A recipe has a step only if it lists this kind of model. `analysis/steps.py` says the rest.
    model: str | None

    SURVEY = "survey"
    CUT = "cut"
    LABEL = "label"
    MERGE = "merge"
    EMBED = "embed", "embedding"
    DETECT = "detect", "nuclei"
    MEASURE = "measure", "nuclei"
    CONTEXT = "context", "cells"
    GATE = "gate", "nuclei"
    TYPE = "type", "nuclei"
    REPORT = "report"

    def __new__(cls, name: str, model: str | None = None) -> Self:
        step = str.__new__(cls, name)
        step._value_, step.model = name, model
        return step


class Resolution(Record):
    """Pixel sizes, in micrometres."""

    working_mpp: float = Field(default=0.5, ge=0.1, le=4)
    """Every slide is resampled to this."""
    evaluable_mpp: float = Field(default=0.6, gt=0)
    """On a coarser slide, cells are found but the biopsy is not evaluable."""
    coarsest_mpp: float = Field(default=1.1, gt=0)
    """A coarser slide is refused."""

    def is_evaluable(self, *sides_um: float) -> bool:
        """Return whether pixels with these sides are fine enough. The longest side decides.

        >>> Resolution().is_evaluable(0.6001, 0.6), Resolution().is_evaluable(0.4, 0.7)
        (True, False)
        """
        return _longest(sides_um) <= self.evaluable_mpp

    def is_readable(self, *sides_um: float) -> bool:
        """Return whether a slide whose pixels have these sides is analysed at all."""
        return _longest(sides_um) <= self.coarsest_mpp


class QualityGates(Record):
    """What a biopsy needs in order to be evaluable."""

    min_cells: int = Field(default=1, ge=1)
    min_fragments: int = Field(default=1, ge=1)
    max_artefact_percent: float = Field(default=50, ge=0, le=100)
    """Of the area that is not glass."""
    max_unreadable_percent: float = Field(default=10, ge=0, le=100)
    """Of the area that is not glass."""
    min_focus: float = Field(default=0, ge=0, lt=1)
    """Softer tissue is artefact. It needs a tissue model."""


class Assay(Record):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")
    title: str = ""
    """What the assay is for, at the head of its report."""
    channels: tuple[str, ...] = ("red", "green", "blue")
    stain: str
    accepts: tuple[Stain, ...] = ()
    """What the survey may take that stain for. By default, only the stain itself."""
    steps: tuple[Step, ...] = ()
    """They follow from `models`."""
    cell_type: str = Field(default="untyped", pattern=r"^\w[\w +-]{0,63}$")
    """Of the cells that no model types."""
    min_nucleus_um2: float = Field(default=0, ge=0)
    """Smaller outlines are no cells. The nucleus model has a least area of its own too."""
    marrow_rules: bool = False
    """Part the tissue into white cells, red cells, stroma and fat, by colour and shape."""
    readouts: tuple[str, ...] = ()
    parameters: dict[str, dict[str, JsonValue]] = Field(
        default_factory=dict, exclude_if=lambda given: not given
    )
    """For each read-out that takes any, by name."""
    resolution: Resolution = Resolution()
    models: dict[str, str]
    """For each kind of model that is used: a starter's name, `required` or `optional`."""
    training: dict[str, str] = Field(default_factory=dict)
    """For a kind that has no starter, how to make a bundle."""
    gates: QualityGates = QualityGates()
    notes: tuple[str, ...] = ()
    """Limits that every report states."""

    @property
    def stains(self) -> tuple[str, ...]:
        return self.accepts or (self.stain,)

    def takes_model_for(self, stain: str) -> bool:
        """Return whether a model that was made for this stain may serve the assay."""
        return _letters(stain) in map(_letters, (self.stain, *self.accepts))

    def reads_stain(self, stain: str, *, has_cells: bool) -> bool:
        """Return whether the survey's stain will do. Only bare glass may show none at all."""
        return stain in self.stains or (stain == "none" and not has_cells)

    @property
    def tissue_rules(self) -> str | None:
        """Return the name of the read-out whose rules part the tissue, if any do."""
        return "marrow" if self.marrow_rules else None

    @property
    def image_kind(self) -> ImageKind:
        return FLUORESCENCE if "fluorescence" in self.stains else BRIGHTFIELD

    @property
    def gives_pathotype(self) -> bool:
        return "pathotype" in self.readouts

    @field_validator("stain", "accepts", mode="before")
    @classmethod
    def _as_the_survey_spells(cls, given: object) -> object:
        if isinstance(given, list):
            return [cls._as_the_survey_spells(each) for each in given]
        known = {_letters(stain): stain for stain in get_args(Stain)}
        return known.get(_letters(given), given) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.accepts and self.stain not in get_args(Stain):
            raise ValueError(
                f"the survey cannot recognise {self.stain}; list what it passes for in `accepts`, "
                'such as ["H&E", "other"]'
            )
        if self.image_kind.has_markers and (set(self.models) != {"nuclei"} or len(self.stains) > 1):
            raise ValueError(
                "a fluorescence assay takes a nuclei model, and no other model or stain"
            )
        if len(set(self.readouts)) < len(self.readouts):
            raise ValueError("a read-out is named twice")
        if spare := [name for name in self.parameters if name not in self.readouts]:
            raise ValueError(f"{spare[0]!r} has parameters, but is not among the readouts")
        if "cells" in self.models and "nuclei" not in self.models:
            raise ValueError("a cells model needs a nuclei model")
        if self.models.get("nuclei") == "optional":
            raise ValueError("the nuclei model cannot be optional; leave it out to find no cells")
        return self


def _longest(sides_um: tuple[float, ...]) -> float:
    # A size that was stored as pixels per centimetre comes back a little off.
    return round(max(sides_um), 3)


def _letters(stain: str) -> str:
    return re.sub(r"\W", "", stain).casefold()
