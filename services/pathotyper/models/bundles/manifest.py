"""What a bundle says about its model."""

import datetime
from typing import ClassVar, Literal, Self

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveFloat, model_validator

from pathotyper.core.formats import BundleFormat
from pathotyper.core.schema import Record
from pathotyper.models.bundles.windowing import Windowing

INT8_FILE = "model.int8.onnx"
CELL_NETWORK_FILE, CELL_NETWORK_INT8_FILE = "cell.onnx", "cell.int8.onnx"
OUT_OF_FOCUS = "out_of_focus"
"""A tissue class that is found by a rule, whatever the model."""

_MAX_CONTEXT_UM = 2000


class Credit(Record):
    """A data set that a model learnt from."""

    name: str
    source: str
    licence: str


class Manifest(Record):
    """The fields that every kind of bundle has."""

    model_file: ClassVar[str] = "model.onnx"

    format: BundleFormat = Field(default=1, ge=1)
    kind: str
    name: str
    version: str
    sha256: str = ""
    """Of the model file. `write_bundle` fills it in."""
    mpp: float = Field(ge=0.1, le=40)
    """The pixel size of the model's input, in micrometres."""
    stain: str | None = Field(default=None, exclude_if=lambda stain: stain is None)
    """An assay of any other stain refuses the bundle. Without one, it serves any stain."""
    classes: tuple[str, ...] = Field(min_length=1, max_length=250)
    training_data: tuple[Credit, ...]
    licence: str
    validation: dict[str, float] = Field(default_factory=dict)
    """Scores on the validation split, measured when the model was trained."""
    half_precision: bool = False
    """Whether a GPU may use it, which takes evidence that it changes under 0.5% of cells."""
    int8_sha256: str | None = None
    """Of the same network in eight-bit integers, which a CPU runs in its place."""

    @property
    def file_hashes(self) -> dict[str, str]:
        """Return the hash of each file that the manifest vouches for, by name."""
        int8 = {INT8_FILE: self.int8_sha256} if self.int8_sha256 else {}
        return {self.model_file: self.sha256} | int8

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have one name")
        if not all(name.strip() and name.splitlines() == [name] for name in self.classes):
            raise ValueError("a class needs a name, on one line")
        return self


class Teaching(Record):
    """What `train tissue` or `train refiner` was given."""

    preset: str
    drawn_classes: tuple[str, ...]
    """As the annotations name them, and in the order of a mask's values."""
    merged: dict[str, tuple[str, ...]]
    """The drawn classes that make up each class that has several."""
    splits: dict[str, Literal["train", "validation", "test"]]
    """By the hash of each slide."""


class SegmenterManifest(Manifest):
    """The manifest of a network that gives every place one of its classes."""

    windowing: Windowing = Windowing()
    teaching: Teaching | None = None

    @model_validator(mode="after")
    def _context_is_bounded(self) -> Self:
        """Every block is cut with it."""
        if self.mpp * self.windowing.context_px > _MAX_CONTEXT_UM:
            raise ValueError(f"context_px reaches more than {_MAX_CONTEXT_UM:,} µm")
        return self


class RefinerManifest(SegmenterManifest):
    kind: Literal["refiner"] = "refiner"
    splits: str
    """The class of the tissue model that it parts into its own."""


class TissueManifest(SegmenterManifest):
    kind: Literal["tissue"] = "tissue"
    background: str
    """The class that is no part of the specimen."""
    excluded: tuple[str, ...]
    """Classes in which cells are not counted, and whose area is reported as lost."""
    hollow: tuple[str, ...] = ()
    """Classes whose cells look like background inside, as fat does. Their holes are filled."""
    walls: tuple[str, ...] = ()
    """Other classes that may enclose such a hole."""
    marks: tuple[str, ...] = ()
    """Excluded classes that also lie on bare glass, as a pen's ring does. Only what lies within a
    fragment's convex hull has cost any tissue, so only that is reported."""

    @property
    def analysed(self) -> tuple[str, ...]:
        return tuple(c for c in self.classes if c != self.background and c not in self.excluded)

    def with_blur(self) -> Self:
        """Return the manifest with `OUT_OF_FOCUS` after its own classes, as an excluded one."""
        roles = {"classes": self.classes, "excluded": self.excluded}
        added = {role: tuple(dict.fromkeys([*old, OUT_OF_FOCUS])) for role, old in roles.items()}
        return self.model_copy(update=added)

    def refined_by(self, refiner: RefinerManifest) -> Self:
        """Return the manifest with the refiner's classes in place of the one that it splits.

        They take over that class's roles.
        """

        def refined(names: tuple[str, ...]) -> tuple[str, ...]:
            parts = (refiner.classes if name == refiner.splits else (name,) for name in names)
            return tuple(name for part in parts for name in part)

        fields = ("classes", "excluded", "hollow", "marks")
        return self.model_copy(update={field: refined(getattr(self, field)) for field in fields})

    @model_validator(mode="after")
    def _roles_are_classes(self) -> Self:
        named = (self.background, *self.excluded, *self.hollow, *self.walls, *self.marks)
        if unknown := [name for name in named if name not in self.classes]:
            raise ValueError(f"{unknown[0]!r} has a role, but is not among the classes")
        if not self.analysed:
            raise ValueError("every class is background or excluded")
        return self


class Decoding(Record):
    """How the nucleus network's maps become separate nuclei."""

    foreground: float = Field(gt=0, lt=1)
    """The probability at which an outline is drawn."""
    peak: float = Field(gt=0, lt=1)
    """The least centre heat that makes a nucleus."""
    min_area_um2: PositiveFloat


class NucleiManifest(Manifest):
    """The manifest of a nucleus network.

    With several `classes`, a cell's first pooled activations are their probabilities.
    """

    HOVERNET_REACH_UM: ClassVar[float] = 12.0
    """How far beyond a block a HoVer-Net is run, so that the nuclei on its edge are whole."""

    kind: Literal["nuclei"] = "nuclei"
    decoding: Decoding
    hovernet: Windowing | None = None
    """The patches of an imported HoVer-Net, whose outputs leave out their context."""
    channels: tuple[str, ...] = ()
    """The markers that the network reads, in order, through `normalise_channels`. With none, it
    reads sRGB."""
    outlines: Literal["nucleus", "cell"] = "nucleus"
    """What an outline encloses."""
    learnt_from: tuple[str, ...] = ()
    """Hashes of a user's images that trained or tuned it, which are therefore never scored."""
    cell_network_sha256: str | None = None
    """Of a second network, which looks at each nucleus found and adds to its activations."""
    cell_network_int8_sha256: str | None = None

    @property
    def file_hashes(self) -> dict[str, str]:
        hashes = {
            CELL_NETWORK_FILE: self.cell_network_sha256,
            CELL_NETWORK_INT8_FILE: self.cell_network_int8_sha256,
        }
        return super().file_hashes | {name: sha256 for name, sha256 in hashes.items() if sha256}


class EmbeddingManifest(Manifest):
    """The manifest of a network that gives one vector for a grey tile."""

    kind: Literal["embedding"] = "embedding"
    classes: tuple[str, ...] = ()
    tile_px: int = Field(ge=32, le=1024, multiple_of=2)


_Four = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class ShareCurve(Record):
    """How a patient's true plasma share follows the classifier's (`readouts.pathotype`)."""

    coefficients: _Four
    doubt: tuple[_Four, _Four, _Four, _Four]
    """Each row is an independent error of the coefficients, at one standard deviation."""


class Calibration(Record):
    """The cohort to which the plasma threshold was fitted. It names no subject."""

    date: datetime.date
    subjects: int
    biopsies: dict[str, int]
    """By the pathologists' pathotype."""
    basis: Literal["model", "count"]
    """Whether the percentages were the classifier's, or from guided counts."""
    auroc: float
    auroc_interval: tuple[float, ...]
    sensitivity: float
    """Cross-validated, as is `specificity`."""
    specificity: float
    cohort_sha256: str
    """Of the measures and pathotypes, in no order of subjects."""
    earlier_sha256: tuple[str, ...]
    """The versions of the bundle before this one, which give the same estimates."""


class CellsManifest(Manifest):
    model_file: ClassVar[str] = "model.json"

    kind: Literal["cells"] = "cells"
    nuclei_sha256: str
    """The nucleus model whose outlines and activations the classifier learnt from."""
    cell_network_sha256: str | None = None
    """That model's cell network, if the classifier reads its activations too."""
    feature_version: int
    context_features: tuple[str, ...]
    """The neighbourhood columns that the model reads; no others are computed."""
    temperature: PositiveFloat
    """The model's margins are divided by this to give calibrated probabilities."""
    call_weights: tuple[PositiveFloat, ...] = ()
    """Of each class in the soft count, to which `plasma_curve` was fitted. Without them, 1."""
    confusion: tuple[tuple[NonNegativeInt, ...], ...]
    """Cell counts by [labelled class][called class], on patients left out of training."""
    plasma_curve: ShareCurve | None = None
    """Fitted to such patients too. Only a classifier without plasma cells has none."""
    detection_recall: float = Field(gt=0, le=1)
    """The share of those patients' labelled lymphocytes and plasma cells that was detected."""
    threshold_percent: float = Field(gt=0, lt=100)
    threshold_provisional: bool
    infiltrate_cutoff_per_mm2: PositiveFloat | None = None
    """Fitted by `calibrate`. Without one, the provisional cut-off holds."""
    calibration: Calibration | None = None
    learnt_from: tuple[str, ...] = ()
    """Hashes of the slides of a site's subjects, on whom no later model is compared with it."""

    def can_read(self, nuclei: NucleiManifest) -> bool:
        """Say whether a nucleus model gives the activations that the classifier learnt from."""
        same_cell_network = self.cell_network_sha256 in (None, nuclei.cell_network_sha256)
        return self.nuclei_sha256 == nuclei.sha256 and same_cell_network

    @model_validator(mode="after")
    def _one_entry_per_class(self) -> Self:
        lengths = {len(part) for part in (self.confusion, *self.confusion)}
        lengths.add(len(self.call_weights or self.classes))
        if lengths != {len(self.classes)}:
            raise ValueError("call_weights and confusion need one entry for each class")
        if "plasma" in self.classes and self.plasma_curve is None:
            raise ValueError("a classifier of plasma cells needs a plasma_curve")
        return self
