"""A new classifier beside the current one, on cells that favour neither."""

from collections.abc import Sequence

import numpy as np

from pathotyper.analysis.evidence import ImmuneTypes, soft_counts
from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.models.bundles import Bundle, CellsManifest
from pathotyper.models.bundles.selection import is_starter
from pathotyper.readouts.pathotype.plasma import PLASMA, Share, estimate_share
from pathotyper.stages.classification.classifier import call_types, classify
from pathotyper.training.cells.calibration import confusion_by_patient, f1_scores
from pathotyper.training.cells.scorecard import TYPICAL_CELLS, Comparison, PlasmaEffect
from pathotyper.training.cells.sufficiency import LEAST_SUBJECTS
from pathotyper.training.cells.trees import LabelledCells
from pathotyper.training.metrics.intervals import jackknife, leaving_each_out


def compare(
    cells: LabelledCells,
    types: Sequence[str],
    called: Ints,
    at_random: Bools,
    seen: Bools,
    current: Bundle[CellsManifest],
) -> Comparison:
    """Compare a new classifier with the current one.

    `called` are held-out calls. `seen` marks the cells whose subject `current` learnt from.
    """
    theirs, fair = current.manifest.classes, at_random & ~seen
    identity = {"name": current.manifest.name, "version": current.manifest.version}
    rival = (
        "the starter" if is_starter(current) else "“{name}”, version {version}".format(**identity)
    )
    # A name such as "stromal" takes in more where there are fewer types beside it.
    alike = set(theirs) if set(theirs) == set(types) else set(theirs) & set(ImmuneTypes._fields)
    shared = [index for index in np.unique(cells.labels[fair]) if types[index] in alike]
    if obstacle := _obstacle(cells.patients, at_random, fair, bool(shared)):
        return Comparison(**identity, verdict=f"Not compared with {rival}.", grounds=obstacle)

    cells = cells.take(fair)
    # The types that only the current model has share one more column.
    as_ours = np.array([types.index(name) if name in types else len(types) for name in theirs])

    def f1(calls: Ints) -> Floats:
        """Return each shared type's F1: with all subjects, then with each left out."""
        tables = confusion_by_patient(cells.labels, calls, cells.patients, len(types) + 1)
        return np.array([f1_scores(sums)[shared] for sums in leaving_each_out(tables * 1.0)])

    old, new = f1(as_ours[classify(current, cells.features).called]), f1(called[fair])
    gain, names = jackknife((new - old).mean(axis=1)), [types[index] for index in shared]
    low, high = np.clip(gain.interval, -1, 1)
    standing = (
        "Better than" if low > 0 else "Worse than" if high < 0 else "Not clearly different from"
    )
    return Comparison(
        **identity,
        verdict=f"{standing} {rival}.",
        grounds=(
            f"On {fair.sum():,} random cells of {len(new) - 1} subjects, the mean F1 of "
            f"{', '.join(names)} goes from {old[0].mean():.2f} to {new[0].mean():.2f} "
            f"(95% interval of the change: {low:+.2f} to {high:+.2f})."
        ),
        f1=dict(zip(names, new[0], strict=True)),
        current_f1=dict(zip(names, old[0], strict=True)),
        gain=gain.value,
        gain_interval=(low, high),
    )


def plasma_effect(
    cells: LabelledCells,
    scores: Floats,
    manifest: CellsManifest,
    current: Bundle[CellsManifest] | None,
) -> PlasmaEffect | None:
    """Return what a classifier makes of the plasma share of random cells, by held-out scores."""
    new = call_types(scores, manifest.temperature)
    if (share := _reported(new.probabilities, manifest)) is None:
        return None
    old = current and _reported(classify(current, cells.features).probabilities, current.manifest)
    plasma = manifest.classes.index(PLASMA)
    return PlasmaEffect(
        labelled_percent=100 * np.mean(cells.labels == plasma),
        called_percent=100 * np.mean(new.called == plasma),
        reported_percent=share.percent,
        reported_interval=share.interval,
        current_percent=old.percent if old else None,
    )


def _reported(probabilities: Floats, manifest: CellsManifest) -> Share | None:
    if manifest.plasma_curve is None:
        return None
    soft = soft_counts(probabilities, manifest.call_weights)[:, manifest.classes.index(PLASMA)]
    return estimate_share(TYPICAL_CELLS * float(soft.mean()), TYPICAL_CELLS, manifest.plasma_curve)


def _obstacle(patients: Ints, at_random: Bools, fair: Bools, share_types: bool) -> str | None:
    if len(np.unique(patients[at_random])) < LEAST_SUBJECTS:
        return f"That needs random cells of {LEAST_SUBJECTS} subjects."
    if len(np.unique(patients[fair])) < LEAST_SUBJECTS:
        return (
            "It learnt from these subjects, which would flatter it. Compare the two versions' own "
            f"scores on random cells, or label random cells of {LEAST_SUBJECTS} new subjects."
        )
    return None if share_types else "Their types differ."
