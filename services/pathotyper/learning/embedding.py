"""A two-dimensional UMAP of a sample of cells."""

import numpy as np

from pathotyper.arrays import Bools, Floats, Ints
from pathotyper.learning.scaling import Scaling

MAP_CELLS = 3000

_COMPONENTS = 30
_NEIGHBOURS = 15


def sample_for_map(labelled: Bools) -> Ints:
    """Row numbers of up to `MAP_CELLS` cells. Labelled ones come first for half of the places."""
    order = np.random.default_rng(0).permutation(len(labelled))
    favoured = labelled[order] & (labelled[order].cumsum() <= MAP_CELLS // 2)
    return np.sort(np.concatenate([order[favoured], order[~favoured]])[:MAP_CELLS])


def embed_cells(values: Floats) -> Floats:
    """(cells, 2) places within [0, 1], from the principal components of the cells' features.

    A process's first call compiles umap-learn, which takes many seconds: call it from a task.
    """
    if len(values) <= _NEIGHBOURS:
        places = np.pad(_components(values), [(0, 0), (0, 2)])[:, :2]
    else:
        import umap

        mapper = umap.UMAP(n_neighbors=_NEIGHBOURS, n_epochs=200, random_state=0, n_jobs=1)
        places = mapper.fit_transform(_components(values))
    places = places - places.min(axis=0, initial=np.inf)
    return np.asarray(places / places.max(initial=1e-9), np.float32)


def _components(values: Floats) -> Floats:
    scores = Scaling.of(values).apply(values)
    return np.asarray(scores @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :_COMPONENTS])
