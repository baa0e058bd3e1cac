"""Whether there are labels enough for a model whose errors are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Bools, Ints
from pathotyper.readouts.pathotype.plasma import PLASMA

LEAST_SUBJECTS = 3
"""Nested cross-validation leaves out two at once."""
LEAST_RANDOM_CELLS = 200
LEAST_RANDOM_PLASMA = 5


class Shortfall(NamedTuple):
    """How many more are needed of each. All are 0 when a model can be trained."""

    types: int
    subjects: int
    random_cells: int = 0
    random_plasma_cells: int = 0
    subjects_with_random_cells: int = 0

    @property
    def message(self) -> str | None:
        """Return what is still to be labelled in words, or None if nothing is.

        >>> Shortfall(types=1, subjects=2).message
        'Too few labels. Label 1 more type and 2 more subjects.'
        """
        wanted = (
            "type{s}",
            "subject{s}",
            "cell{s} drawn at random",
            "plasma cell{s} among those drawn at random",
            "subject{s} among those drawn at random",
        )
        needs = [
            f"{count} more {what.format(s='s' if count > 1 else '')}"
            for count, what in zip(self, wanted, strict=True)
            if count
        ]
        if not needs:
            return None
        listed = " and ".join(filter(None, (", ".join(needs[:-1]), needs[-1])))
        why = " Only random cells give the error rates that correct the plasma percentage."
        return f"Too few labels. Label {listed}.{why if any(self[2:]) else ''}"


def shortfall(labels: Ints, patients: Ints, at_random: Bools, types: Sequence[str]) -> Shortfall:
    """Return how many more labels of each kind training needs.

    It needs no features, so it can be shown while labelling goes on.
    """
    needs = [2 - len(np.unique(labels)), LEAST_SUBJECTS - len(np.unique(patients))]
    if PLASMA in types:
        needs += [
            LEAST_RANDOM_CELLS - int(at_random.sum()),
            LEAST_RANDOM_PLASMA - int((labels[at_random] == types.index(PLASMA)).sum()),
            LEAST_SUBJECTS - len(np.unique(patients[at_random])),
        ]
    return Shortfall(*(max(need, 0) for need in needs))
