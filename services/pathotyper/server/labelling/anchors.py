"""Between labels, which are anchored to the slide, and the nuclei of one analysis."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.geometry import PixelSize
from pathotyper.server.labelling.records.jobs import CellLabel
from pathotyper.server.labelling.records.places import Place

SceneKey = tuple[str, int, int]
"""A biopsy, a slide and a scene."""

_REACH_UM = 3
"""Another nucleus model moves a centre by less, and two lymphocytes' centres are further apart."""


def places_at(scene: SceneKey, centres_um: Floats, pixel_size: PixelSize) -> list[Place]:
    xy = pixel_size.um_to_slide(centres_um.astype(np.float64)).round(2).clip(min=0)
    return [Place(*scene, x, y) for x, y in xy.tolist()]


def nearest_rows(places: Sequence[Place], centres_um: Floats, pixel_size: PixelSize) -> Ints:
    """Return the nucleus at each place, or -1 where there is none.

    >>> nearest_rows([Place("", 0, 0, x, 0) for x in (22, 30)], np.array([[0, 0], [10, 0]]),
    ...     PixelSize(0.5, 0.5))
    array([ 1, -1])
    """
    if not places or not len(centres_um):
        return np.full(len(places), -1)
    from scipy.spatial import KDTree  # 30 MB, which an API without teaching need not hold

    # Balancing would take longer than these few queries.
    tree = KDTree(centres_um, leafsize=64, balanced_tree=False, compact_nodes=False)
    wanted_um = pixel_size.slide_to_um(np.array([(place.x, place.y) for place in places]))
    distances_um, rows = tree.query(wanted_um, distance_upper_bound=_REACH_UM)
    return np.where(np.isfinite(distances_um), rows, -1)


def labels_by_row(
    labels: Sequence[CellLabel], centres_um: Floats, pixel_size: PixelSize
) -> dict[int, CellLabel]:
    """Return the label of each labelled nucleus, by its row.

    Where two labels come to mean one nucleus, the later one stands.
    """
    rows = nearest_rows([label.place for label in labels], centres_um, pixel_size).tolist()
    return {row: label for row, label in zip(rows, labels, strict=True) if row >= 0}


def by_scene(labels: Iterable[CellLabel]) -> defaultdict[SceneKey, list[CellLabel]]:
    grouped = defaultdict(list)
    for label in labels:
        grouped[label.place[:3]].append(label)
    return grouped
