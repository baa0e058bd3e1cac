"""The numbers in a bundle's `assessment.json`."""

from pydantic import Field

from pathotyper.core.schema import Record

ASSESSMENT_FILE = "assessment.json"
TYPICAL_CELLS = 10_000


class TypeScores(Record):
    name: str
    labels: int
    f1: float
    f1_sd: float | None
    """Between the folds that hold the type, if two do."""
    precision: float
    recall: float
    auroc: float
    roc: tuple[tuple[float, float], ...]
    """(false-positive rate, true-positive rate) of this type against the rest."""
    random_labels: int
    random_f1: float | None
    """On the cells drawn at random alone, if any has this label."""


class Comparison(Record):
    """A new classifier's scores beside the current one's.

    They are of the random cells of subjects that neither model learnt from, if there are enough.
    """

    name: str
    version: str
    verdict: str
    grounds: str
    f1: dict[str, float] = Field(default_factory=dict)
    current_f1: dict[str, float] = Field(default_factory=dict)
    gain: float | None = None
    """The new model's mean F1 over those types, less the current one's."""
    gain_interval: tuple[float, float] | None = None
    """95%, over subjects."""


class PlasmaEffect(Record):
    """The plasma percentage of the cells drawn at random."""

    labelled_percent: float
    called_percent: float
    reported_percent: float
    """What a report would give for a biopsy of `TYPICAL_CELLS` such cells."""
    reported_interval: tuple[float, float]
    current_percent: float | None
    """Likewise with the current model, if that has plasma cells."""


class Assessment(Record):
    """Every score is of cells whose subject was left out of training and of tuning."""

    subjects: int
    folds: int
    types: tuple[TypeScores, ...]
    unlabelled_types: tuple[str, ...]
    """Left out of the model."""
    macro_f1: float
    """Of all the labels. Cells that a model asked for are harder than most, and lower it."""
    random_macro_f1: float | None
    """Of the cells drawn at random, over the types among them: what to expect on a slide."""
    weighted_f1: float
    confusion: tuple[tuple[int, ...], ...]
    """Cells by [labelled][called]."""
    learning_curve: tuple[tuple[int, float], ...]
    """(labels learnt from, macro F1)"""
    ablation: dict[str, float]
    """Macro F1 by the features that the trees could read."""
    importance: dict[str, float]
    """The leading features' shares of the final trees' gain."""
    parameters: dict[str, float]
    """The final trees' setting, with `rounds`."""
    settings_tried: int
    comparison: Comparison | None
    random_confusion: tuple[tuple[int, ...], ...] | None = None
    """`confusion` of the cells drawn at random. Earlier assessments lack it, and the next."""
    plasma: PlasmaEffect | None = None
