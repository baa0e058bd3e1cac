"""Whether to use a site's model, in plain words, from the numbers of its assessment."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from pathotyper.analysis.evidence import ImmuneTypes
from pathotyper.core.arrays import Ints
from pathotyper.core.schema import Record
from pathotyper.training.cells.scorecard import ASSESSMENT_FILE, TYPICAL_CELLS, Assessment

Advice = Literal["use", "unproven", "avoid"]

_HEADLINES = {
    "use": "You can use this model.",
    "unproven": "There is no clear reason to use this model yet.",
    "avoid": "Do not use this model.",
}
_POOR_F1 = 0.6
_FAILING_F1 = 0.3
_LARGE_LOSS_F1 = 0.25
_LEAST_KAPPA = 0.2
"""Up to here, Landis and Koch call agreement slight."""
_FEWEST_TO_JUDGE = 5


class Verdict(Record):
    advice: Advice
    headline: str
    reason: str
    plasma: str | None
    """What it does to the plasma percentage."""
    mistakes: list[str]
    """A sentence for each type that it often gets wrong."""

    @property
    def sentences(self) -> list[str]:
        return list(filter(None, [f"{self.headline} {self.reason}", self.plasma, *self.mistakes]))


def judge(assessment: Assessment) -> Verdict:
    advice, reason = _advise(assessment)
    mistakes = [_mistake(assessment, row) for row in range(len(assessment.types))]
    return Verdict(
        advice=advice,
        headline=_HEADLINES[advice],
        reason=reason,
        plasma=_plasma(assessment),
        mistakes=list(filter(None, mistakes)),
    )


def judge_bundle(folder: Path) -> Verdict | None:
    """Return the verdict on a bundle, or None if it holds no assessment of a cell model."""
    try:
        return judge(Assessment.model_validate_json((folder / ASSESSMENT_FILE).read_bytes()))
    except (FileNotFoundError, ValidationError):
        return None


def _advise(assessment: Assessment) -> tuple[Advice, str]:
    comparison = assessment.comparison
    low, high = (comparison and comparison.gain_interval) or (0, 0)
    if failure := _pathotype_failure(assessment, is_better=low > 0):
        return "avoid", f"{failure}, on which the pathotype rests."
    if _kappa(np.array(assessment.confusion)) < _LEAST_KAPPA and low <= 0:
        return "avoid", "It does little better than guessing."
    if comparison:
        advice: Advice = "use" if low > 0 else "avoid" if high < 0 else "unproven"
        return advice, f"{comparison.verdict} {comparison.grounds}"
    if assessment.random_macro_f1 is None:
        return "unproven", "Only cells drawn at random can show how it does on a slide."
    if assessment.random_macro_f1 < _POOR_F1:
        return "unproven", "It is often wrong about the cells drawn at random."
    return "use", "It types most of the cells drawn at random as they were labelled."


def _pathotype_failure(assessment: Assessment, is_better: bool) -> str | None:
    """Say how it fails at the pathotype's types, if it does. A mean over types would hide that."""
    comparison, wrong, worse = assessment.comparison, [], []
    for row, name in enumerate(each.name for each in assessment.types):
        if name not in ImmuneTypes._fields:
            continue
        gain = comparison.f1.get(name, 0) - comparison.current_f1.get(name, 0) if comparison else 0
        if _evidence(assessment, row)[1] < _FAILING_F1 and not (is_better and gain > 0):
            wrong.append(name)
        elif gain < -_LARGE_LOSS_F1:
            worse.append(name)
    how = "mostly wrong about" if wrong else "much worse than the model before it at"
    return f"It is {how} {' and '.join(wrong or worse)} cells" if wrong or worse else None


def _evidence(assessment: Assessment, row: int) -> tuple[Ints, float]:
    """Return the confusion matrix and a type's F1: of the random cells, if it has enough."""
    scores = assessment.types[row]
    if scores.random_labels >= _FEWEST_TO_JUDGE and scores.random_f1 is not None:
        return np.array(assessment.random_confusion or assessment.confusion), scores.random_f1
    return np.array(assessment.confusion), scores.f1


def _kappa(counts: Ints) -> float:
    shares = counts / counts.sum()
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - by_chance) / (1 - by_chance))


def _mistake(assessment: Assessment, row: int) -> str | None:
    (counts, f1), names = _evidence(assessment, row), [each.name for each in assessment.types]
    if f1 >= _POOR_F1:
        return None
    right, others = counts[row, row], np.arange(len(names)) != row
    missed, extra = counts[row] * others, counts[:, row] * others
    text = f"Of the {counts[row].sum():,} labelled {names[row]}, it gets {right:,} right"
    if missed.any():
        text += f" and takes {missed.max():,} for {names[missed.argmax()]}"
    if extra.any():
        text += f". It also takes {extra.sum():,} of the other cells for {names[row]}"
    return f"{text}."


def _plasma(assessment: Assessment) -> str | None:
    if (effect := assessment.plasma) is None:
        return None
    low, high = effect.reported_interval
    text = (
        f"Plasma cells are {effect.labelled_percent:.1f}% of the random cells by their labels, and "
        f"{effect.called_percent:.1f}% by this model. Reports correct for its errors, so a biopsy "
        f"of {TYPICAL_CELLS:,} such cells would get {effect.reported_percent:.1f}% "
        f"(95% interval {low:.1f}–{high:.1f}%)."
    )
    current = effect.current_percent
    return text if current is None else f"{text} The model before it would give {current:.1f}%."
