"""The optical densities of haematoxylin and eosin, and an image with more or less of each."""

import numpy as np

from pathotyper.core.arrays import Rgb

# Features are measured along the "H&E" vectors of ImageJ's colour deconvolution, as in
# the study. They are fixed, so no value depends on the block or field in which a cell lies.
HAEMATOXYLIN = (0.644211, 0.716556, 0.266844)
EOSIN = (0.092789, 0.954111, 0.283111)

STAINS = ((0.650, 0.704, 0.286), (0.072, 0.990, 0.105), (-0.332, -0.076, 0.940))
"""Optical density of haematoxylin, eosin and their residual (Ruifrok and Johnston, 2001).
Training varies images along these."""


def restained(image: Rgb, haematoxylin: float, eosin: float, light: float = 1) -> Rgb:
    """Return the image with its haematoxylin, eosin and light scaled.

    Each factor is 1 for no change.
    """
    mixing = np.linalg.inv(STAINS) * (haematoxylin, eosin, 1) @ STAINS
    passed = np.exp(np.log(image.clip(1) / 255) @ mixing)
    return np.asarray((255 * light * passed).clip(0, 255).round(), np.uint8)
