"""The study's baseline: SLIC superpixels of 20 µm, classified by a random forest."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.distance import cdist
from skimage.color import rgb2hed
from skimage.segmentation import slic
from sklearn.ensemble import RandomForestClassifier

from pathotyper.core.arrays import Bytes, Floats, Ints, Rgb
from pathotyper.geometry import Box
from pathotyper.stages.segmentation.views import View
from pathotyper.training.tissue.drawings import UNANNOTATED
from pathotyper.training.tissue.scoring import SCORED_PX, AnnotatedBlock

MARGIN_PX = 160
"""The working pixels around a block that the widest neighbourhood reaches."""

_SPACING_UM = 20.0
_BLUR_UM = 2.5
_RADII_UM = (40.0, 80.0)
_GREY_LEVELS = 32
_DENSEST_HAEMATOXYLIN = 0.3
"""In scikit-image's units."""


class SuperpixelForest:
    def __init__(self, blocks: Iterable[AnnotatedBlock]) -> None:
        """Learn from each superpixel that has one annotated class on most of it."""
        features, labels = [], []
        for view, core, truth in blocks:
            numbers, described = _superpixels(view, core)
            counts = np.bincount((numbers * 256 + truth).ravel(), minlength=256 * len(described))
            counts = counts.reshape(-1, 256)
            commonest = counts[:, :UNANNOTATED].argmax(axis=1)
            clear = 2 * counts[:, :UNANNOTATED].max(axis=1) > counts.sum(axis=1)
            features.append(described[clear])
            labels.append(commonest[clear])
        self._forest = RandomForestClassifier(
            50, max_depth=20, min_samples_split=10, random_state=0
        )
        self._forest.fit(np.concatenate(features), np.concatenate(labels))

    def classify(self, view: View, core: Box) -> Bytes:
        numbers, described = _superpixels(view, core)
        return np.asarray(self._forest.predict(described), np.uint8)[numbers]


def _superpixels(view: View, core: Box) -> tuple[Ints, Floats]:
    """The superpixel at each place in the core, and the features of each."""
    mpp, squares = view.mpp * SCORED_PX, core.coarsened(SCORED_PX)
    held = view.box.coarsened(SCORED_PX)
    box = Box.around([squares, squares.grown(MARGIN_PX // SCORED_PX).clipped_to(held)])
    pixels = view.rescaled(box, mpp)
    count = max(1, round(box.area * (mpp / _SPACING_UM) ** 2))
    numbers = slic(
        pixels, count, compactness=5, max_num_iter=4, sigma=_BLUR_UM / mpp, start_label=0
    )
    own = _describe(pixels, numbers)
    sizes = np.bincount(numbers.ravel())
    places = np.indices(numbers.shape).reshape(2, -1)
    centres_um = np.column_stack([np.bincount(numbers.ravel(), p) / sizes for p in places]) * mpp
    near = (cdist(centres_um, centres_um) <= radius for radius in _RADII_UM)
    smoothed = [within @ own / within.sum(axis=1, keepdims=True) for within in near]
    return numbers[squares.slices_in(box)], np.hstack([own, *smoothed])


def _describe(pixels: Rgb, numbers: Ints) -> Floats:
    """Five statistics of each colour and stain, and the texture of the haematoxylin."""
    stains, sizes = rgb2hed(pixels), np.bincount(numbers.ravel())
    starts = np.cumsum(sizes) - sizes
    columns = []
    for channel in np.dstack([pixels / 255, stains]).reshape(-1, 6).T:
        # Every value is under 10, so this sorts by superpixel and then by value.
        ranked = np.sort(numbers.ravel() * 10 + channel) % 10
        mean, square = (np.add.reduceat(ranked**power, starts) / sizes for power in (1, 2))
        columns += [mean, np.sqrt(np.abs(square - mean**2))]
        columns += [ranked[starts + rank] for rank in (0, sizes // 2, sizes - 1)]
    grey = (stains[..., 0] / _DENSEST_HAEMATOXYLIN * _GREY_LEVELS).astype(int)
    return np.column_stack([*columns, *_haralick(grey.clip(0, _GREY_LEVELS - 1), numbers)])


def _haralick(grey: Ints, numbers: Ints) -> list[Floats]:
    """Energy, entropy, contrast, homogeneity and correlation, of neighbours one pixel apart."""
    shape = (int(numbers.max()) + 1, _GREY_LEVELS, _GREY_LEVELS)
    pairs = np.full(shape, 1e-9)
    for levels, owners in ((grey, numbers), (grey.T, numbers.T)):
        cells = np.ravel_multi_index((owners[1:], levels[1:], levels[:-1]), shape)
        pairs += np.bincount(cells.ravel(), minlength=pairs.size).reshape(shape)
    pairs += pairs.transpose(0, 2, 1)
    shares = (pairs / pairs.sum(axis=(1, 2), keepdims=True)).reshape(len(pairs), -1)
    i, j = np.indices(shape[1:]).reshape(2, -1)
    mean = shares @ i
    correlation = (shares @ (i * j) - mean**2) / (shares @ i**2 - mean**2 + 1e-6)
    return [
        (shares**2).sum(axis=1),
        -(shares * np.log(shares)).sum(axis=1),
        shares @ (i - j) ** 2,
        shares @ (1 / (1 + (i - j) ** 2)),
        correlation,
    ]
