"""Whether a pathologist's pathotype follows from the same pathologist's scores."""

from collections.abc import Sequence

from pathotyper.readouts.pathotype.criteria import is_lymphoid

_DENSE_INFILTRATE = 3


def find_contradiction(
    pathotype: str, aggregate_grades: Sequence[int], krenn_infiltrate: int | None
) -> str | None:
    """Say what in a read speaks against its pathotype. A score that was left out says nothing.

    >>> find_contradiction("diffuse", [1, 0, 1], None)
    'diffuse, but grade 1 aggregates in two fragments make a biopsy lymphoid'
    >>> find_contradiction("lymphoid", [], 3)
    """
    call, highest = pathotype.replace("_", "-"), max(aggregate_grades, default=0)
    by_rule = is_lymphoid(tuple(aggregate_grades))
    if pathotype == "lymphoid" and aggregate_grades and not by_rule:
        return f"{call}, but that takes an aggregate of grade 2 or 3, or grade 1 in two fragments"
    if pathotype in ("diffuse", "pauci_immune") and by_rule:
        if highest == 1:
            return f"{call}, but grade 1 aggregates in two fragments make a biopsy lymphoid"
        return f"{call}, but a grade {highest} aggregate makes a biopsy lymphoid"
    if pathotype == "pauci_immune" and krenn_infiltrate == _DENSE_INFILTRATE:
        return f"{call}, but its inflammatory infiltrate has the highest Krenn score"
    return None
