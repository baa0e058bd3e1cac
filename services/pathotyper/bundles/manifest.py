"""What a bundle says about its model."""

from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from pathotyper.schema import Record


class Credit(Record):
    """A data set that a model learnt from."""

    name: str
    source: str
    licence: str


class Manifest(Record):
    """The fields that every kind of bundle has."""

    model_file: ClassVar[str] = "model.onnx"

    format: Literal[1] = 1
    kind: str
    name: str
    version: str
    sha256: str = ""
    """Of the model file. `write_bundle` fills it in."""
    mpp: PositiveFloat
    """The pixel size of the model's input, in micrometres."""
    classes: tuple[str, ...] = Field(min_length=1, max_length=250)
    training_data: tuple[Credit, ...]
    licence: str
    validation: dict[str, float] = Field(default_factory=dict)
    """Scores on the validation split, measured when the model was trained."""
    half_precision: bool = False
    """Whether a GPU may use it, which takes evidence that it changes under 0.5% of cells."""


class TissueManifest(Manifest):
    kind: Literal["tissue"] = "tissue"
    background: str
    """The class that is no part of the specimen."""
    excluded: tuple[str, ...]
    """Classes in which cells are not counted, and whose area is reported as lost."""
    hollow: tuple[str, ...] = ()
    """Classes whose cells look like background inside, as fat does. Their holes are filled."""
    marks: tuple[str, ...] = ()
    """Excluded classes that also lie on bare glass, as a pen's ring does. Only what lies within a
    fragment's convex hull has cost any tissue, so only that is reported."""

    @property
    def analysed(self) -> tuple[str, ...]:
        return tuple(c for c in self.classes if c != self.background and c not in self.excluded)


class Decoding(Record):
    """How the nucleus network's maps become separate nuclei."""

    foreground: float = Field(gt=0, lt=1)
    """The probability at which an outline is drawn."""
    peak: float = Field(gt=0, lt=1)
    """The least centre heat that makes a nucleus."""
    min_area_um2: PositiveFloat


class NucleiManifest(Manifest):
    kind: Literal["nuclei"] = "nuclei"
    decoding: Decoding


class CellsManifest(Manifest):
    model_file: ClassVar[str] = "model.json"

    kind: Literal["cells"] = "cells"
    nuclei_sha256: str
    """The nucleus model whose outlines and activations the classifier learnt from."""
    feature_version: int
    context_features: tuple[str, ...]
    """The neighbourhood columns that the model reads; no others are computed."""
    temperature: PositiveFloat
    """The model's margins are divided by this to give calibrated probabilities."""
    call_weights: tuple[PositiveFloat, ...]
    """A cell is called as the class with the greatest product of weight and probability."""
    confusions: tuple[tuple[tuple[NonNegativeInt, ...], ...], ...] = Field(min_length=1)
    """Cell counts by [patient][labelled class][called class], on patients left out of training."""
    detection_recall: float = Field(gt=0, le=1)
    """The share of those patients' labelled lymphocytes and plasma cells that was detected."""
    threshold_percent: float = Field(gt=0, lt=100)
    threshold_provisional: bool
    infiltrate_cutoff_per_mm2: PositiveFloat | None = None
    """Without a calibrated cut-off, no biopsy is called pauci-immune."""

    @model_validator(mode="after")
    def _one_entry_per_class(self) -> Self:
        lengths = {len(self.call_weights)}
        lengths |= {len(part) for patient in self.confusions for part in (patient, *patient)}
        if lengths != {len(self.classes)}:
            raise ValueError("call_weights and confusions need one entry for each class")
        return self
