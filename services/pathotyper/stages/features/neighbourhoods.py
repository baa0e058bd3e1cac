"""The features of each cell's neighbourhoods, from tables alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis.cells import Context
from pathotyper.core.arrays import Floats
from pathotyper.features import ANGLE, CONTEXT_COLUMNS, MEASURE_NAMES
from pathotyper.stages.features.arrangement import describe_arrangement
from pathotyper.stages.features.neighbours import find_neighbours
from pathotyper.stages.features.summaries import summarise, summarise_angles


def describe_neighbourhoods(
    centres_um: Floats, measures: Floats, owned: int, seen_um: BaseGeometry, names: Sequence[str]
) -> Context:
    """Return the columns `names` for the first `owned` cells. The other cells are only neighbours.

    `measures` has a row of `MEASURE_NAMES` for each centre, and `seen_um` is the area in which
    cells were looked for.
    """
    values = np.empty((owned, len(names)), np.float32)
    if not values.size:
        return Context(tuple(names), values)

    groups: dict[tuple[int, str | None], list[int]] = defaultdict(list)
    columns = [CONTEXT_COLUMNS[name] for name in names]
    for place, column in enumerate(columns):
        groups[column.radius_um, column.measure].append(place)

    centres_um = np.ascontiguousarray(centres_um, np.float64)
    neighbours = find_neighbours(centres_um, owned, seen_um)
    for (radius_um, measure), places in groups.items():
        wanted = {columns[place].statistic for place in places}
        if measure is None:
            found = describe_arrangement(centres_um, neighbours[radius_um], wanted)
        else:
            measured = measures[:, MEASURE_NAMES.index(measure)].astype(np.float64)
            describe = summarise_angles if measure == ANGLE else summarise
            found = describe(measured, neighbours[radius_um], wanted)
        for place in places:
            values[:, place] = found[columns[place].statistic]
    return Context(tuple(names), values)
