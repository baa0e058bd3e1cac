"""Kinds of texture among tiles, and a path through them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sknetwork.clustering import Leiden

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.cells.scaling import Scaling

_COMPONENTS = 30
_MOST_FITTED = 20_000
"""Further tiles take the cluster of their neighbours among so many."""
_NEIGHBOURS = 30
"""As PhenoGraph has it."""
_MOST_MEANS = 8
_MOST_SILHOUETTES = 3000


def principal_components(embeddings: Floats) -> Floats:
    fitted = embeddings[spread_sample(len(embeddings), _MOST_FITTED)]
    scaling = Scaling.of(fitted)
    components = PCA(min(_COMPONENTS, *fitted.shape), random_state=0).fit(scaling.apply(fitted))
    parts = np.array_split(embeddings, 1 + len(embeddings) // _MOST_FITTED)
    return np.concatenate([components.transform(scaling.apply(part)) for part in parts])


def spread_sample(count: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def leiden_clusters(points: Floats, resolution: float) -> Ints:
    """Return each point's Leiden cluster.

    As in PhenoGraph, a link is as strong as the share of neighbours that its ends have alike.
    """
    chosen = spread_sample(len(points), _MOST_FITTED)
    count = min(_NEIGHBOURS, round(np.sqrt(len(chosen))) + 1)
    near = kneighbors_graph(points[chosen], count, include_self=True)
    links = csr_matrix((near @ near.T).multiply(near))
    links.data /= 2 * count - links.data
    links.setdiag(0)
    labels = Leiden(resolution, modularity="newman", random_state=0, return_probs=False)
    found = labels.fit_predict(csr_matrix(links + links.T))
    if len(chosen) < len(points):
        found = KNeighborsClassifier().fit(points[chosen], found).predict(points)
    return _by_size(found)


def k_means(points: Floats, count: int | None) -> Ints:
    """Return each point's k-means cluster.

    Without a `count`, the one from 2 to 8 with the best mean silhouette is used.
    """
    distinct = len(np.unique(points, axis=0))
    counts = [min(count, distinct)] if count else range(2, min(_MOST_MEANS + 1, distinct))
    chosen, judged = (spread_sample(len(points), n) for n in (_MOST_FITTED, _MOST_SILHOUETTES))
    tried = [
        KMeans(k, n_init=4, random_state=0).fit(points[chosen]).predict(points) for k in counts
    ]
    if len(tried) > 1:
        tried.sort(key=lambda labels: -silhouette_score(points[judged], labels[judged]))
    return _by_size(tried[0]) if tried else np.zeros(len(points), int)


class Trajectory(NamedTuple):
    edges: Ints
    """(clusters - 1, 2): each from the end that is nearer the root."""
    pseudotime: Floats
    """How far along the tree each point lies, from 0 at the root to 1 at the farthest cluster."""


def trajectory(points: Floats, clusters: Ints, root: int) -> Trajectory:
    """Find the shortest tree through the clusters' centres, as Slingshot's first stage does.

    A point is projected on the nearest of the edges that meet at its cluster.
    """
    centres = np.array([points[clusters == each].mean(axis=0) for each in np.unique(clusters)])
    tree = minimum_spanning_tree(cdist(centres, centres))
    depths, parents = shortest_path(tree, directed=False, indices=root, return_predecessors=True)
    children = np.flatnonzero(parents >= 0)
    edges = np.column_stack([parents[children], children])
    times, nearest = np.zeros(len(points)), np.full(len(points), np.inf)
    for start, end in edges:
        offsets, step = points - centres[start], centres[end] - centres[start]
        along = (offsets @ step / (step @ step)).clip(0, 1)
        away = np.linalg.norm(offsets - along[:, None] * step, axis=1)
        better = np.isin(clusters, (start, end)) & (away < nearest)
        times[better] = depths[start] + along[better] * (depths[end] - depths[start])
        nearest[better] = away[better]
    return Trajectory(edges, times / (depths.max() or 1))


def _by_size(labels: Ints) -> Ints:
    """Renumbered from 0, the largest first."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable"))[codes])
