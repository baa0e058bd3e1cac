"""A two-dimensional UMAP of a sample of cells (McInnes, Healy and Melville, 2018).

umap-learn compiles for over a minute in each new process. A sample this small needs only exact
neighbours and one loop.
"""

import numpy as np
from scipy.spatial.distance import cdist

from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.core.kernels import kernel
from pathotyper.training.cells.scaling import Scaling

MAP_CELLS = 3000

_COMPONENTS = 30
_NEIGHBOURS = 15
_EPOCHS = 300
_REPULSIONS = 5
_LONGEST_STEP = 4.0
_A, _B = 1.577, 0.895
"""Places at distance d are alike by 1 / (1 + a d^2b). These suit a least distance of 0.1."""


def sample_for_map(labelled: Bools) -> Ints:
    """Return the rows of up to `MAP_CELLS` cells.

    Labelled ones come first for half of the places.
    """
    order = np.random.default_rng(0).permutation(len(labelled))
    favoured = labelled[order] & (labelled[order].cumsum() <= MAP_CELLS // 2)
    return np.sort(np.concatenate([order[favoured], order[~favoured]])[:MAP_CELLS])


def embed_cells(values: Floats) -> Floats:
    """Return (cells, 2) places within [0, 1], for up to `MAP_CELLS` cells.

    It takes a few seconds.
    """
    scores = Scaling.of(values).apply(values)
    components = scores @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :_COMPONENTS]
    places = _in_unit_square(np.pad(components, [(0, 0), (0, 1)])[:, :2].astype(float))
    if len(values) > _NEIGHBOURS:
        graph = _memberships(components)
        heads, tails = graph.nonzero()
        places = _in_unit_square(_lay_out(10 * places, heads, tails, graph[heads, tails]))
    return places.astype(np.float32)


def _in_unit_square(places: Floats) -> Floats:
    places = places - places.min(axis=0, initial=np.inf)
    return np.asarray(places / places.max(initial=1e-9))


def _memberships(points: Floats) -> Floats:
    """(n, n) strengths of the links between near neighbours. Each point has one of strength 1."""
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argpartition(_NEIGHBOURS - 1, axis=1)[:, : _NEIGHBOURS - 1]
    beyond = np.take_along_axis(distances, nearest, axis=1)
    beyond -= beyond.min(axis=1, keepdims=True)
    log_scale = np.zeros((len(points), 1))
    for step in 8 * 0.5 ** np.arange(20):
        total = np.exp(-beyond / np.exp(log_scale)).sum(axis=1, keepdims=True)
        log_scale += step * np.sign(np.log2(_NEIGHBOURS) - total)
    graph = np.zeros(distances.shape, np.float32)
    np.put_along_axis(graph, nearest, np.exp(-beyond / np.exp(log_scale)), axis=1)
    return np.asarray(graph + graph.T - graph * graph.T)


@kernel
def _lay_out(places: Floats, heads: Ints, tails: Ints, strengths: Floats) -> Floats:
    """Each link, as often as it is strong, pulls its ends together and pushes other cells away."""
    np.random.seed(0)
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for link in range(len(heads)):
            if int((epoch + 1) * strengths[link]) == int(epoch * strengths[link]):
                continue
            head = heads[link]
            for turn in range(1 + _REPULSIONS):
                other = np.random.randint(len(places)) if turn else tails[link]
                x, y = places[head, 0] - places[other, 0], places[head, 1] - places[other, 1]
                square = x * x + y * y
                power = _A * square**_B
                force = 2 * _B * (1 if turn else -power) / ((square + 1e-3) * (1 + power))
                for axis, apart in enumerate((x, y)):
                    step = rate * min(max(force * apart, -_LONGEST_STEP), _LONGEST_STEP)
                    places[head, axis] += step
                    if not turn:
                        places[other, axis] -= step
    return places
