"""The counts behind each score, for one patch. They add up over patches, images and subjects."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pathotyper.core.arrays import Ints
from pathotyper.training.metrics.scores import Intersections, intersections
from pathotyper.training.nuclei.outlines.patches import Cells

COVER = 0.4
"""The share of an outlined cell that a found one must cover, in the chondrocyte study."""
CLASS_IOU = 0.25
"""The least IoU of a match, in the lupus study."""

Tally = dict[str, float]


def tally(found: Cells, labelled: Cells, classes: Sequence[str], mpp: float) -> Tally:
    """Count how one patch's found cells match its labelled ones.

    With no `classes`, all cells are of one kind.
    """
    pairs = intersections(found.instances, labelled.instances)
    counts = pairs.overlap()._asdict() | _cover(pairs, mpp)
    counts["found_um2"] = pairs.found_areas_px.sum() * mpp**2
    counts["labelled_um2"] = pairs.labelled_areas_px.sum() * mpp**2

    def codes(cells: Cells, areas_px: Ints) -> Ints:
        numbers = {name.casefold(): number for number, name in enumerate(classes)}
        names = cells.classes[: len(areas_px)]
        known = [numbers.get((name or "").casefold(), -1) if classes else 0 for name in names]
        return np.where(areas_px > 0, np.array(known, dtype=int), -1)

    called, drawn = codes(found, pairs.found_areas_px), codes(labelled, pairs.labelled_areas_px)
    return counts | _by_class(pairs, called, drawn, len(classes) or 1)


def _cover(pairs: Intersections, mpp: float) -> Tally:
    covers = pairs.shared_px > COVER * pairs.labelled_areas_px[pairs.labelled]
    best_iou = np.zeros(len(pairs.labelled_areas_px))
    np.maximum.at(best_iou, pairs.labelled, pairs.iou)
    return {
        "covering": len(np.unique(pairs.found[covers])),
        "covered": len(np.unique(pairs.labelled[covers])),
        "iou_um2": float(best_iou @ pairs.labelled_areas_px) * mpp**2,
    }


def _by_class(pairs: Intersections, called: Ints, drawn: Ints, class_count: int) -> Tally:
    """Each class against the rest. An outline with no class counts for none, nor its match."""
    iou, agree = pairs.iou, called[pairs.found] == drawn[pairs.labelled]
    match_of: dict[int, int] = {}
    taken = set()
    for pair in np.lexsort((-iou, ~agree)):
        found, labelled = pairs.found[pair], pairs.labelled[pair]
        if iou[pair] >= CLASS_IOU and found not in taken and labelled not in match_of:
            match_of[labelled] = pair
            taken.add(found)

    # Each object as (outlined class, called class), where -1 is none.
    objects = Counter(
        (-1, called[i]) for i in np.flatnonzero(pairs.found_areas_px) if i not in taken
    )
    iou_sums = np.zeros(class_count)
    for labelled in np.flatnonzero(drawn >= 0).tolist():
        pair = match_of.get(labelled)
        objects[drawn[labelled], -1 if pair is None else called[pairs.found[pair]]] += 1
        if pair is not None and agree[pair]:
            iou_sums[drawn[labelled]] += iou[pair]
    counts: Tally = {"objects": objects.total()}
    for number in range(class_count):
        counts[f"right {number}"] = objects[number, number]
        counts[f"drawn {number}"] = sum(n for (a, _), n in objects.items() if a == number)
        counts[f"called {number}"] = sum(n for (_, b), n in objects.items() if b == number)
        counts[f"iou {number}"] = iou_sums[number]
    return counts
