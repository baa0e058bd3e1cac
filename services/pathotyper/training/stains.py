"""Haematoxylin and eosin, and an image with more or less of each. This needs no torch."""

import numpy as np

from pathotyper.core.arrays import Rgb

STAINS = ((0.650, 0.704, 0.286), (0.072, 0.990, 0.105), (-0.332, -0.076, 0.940))
"""Optical density of haematoxylin, eosin and their residual (Ruifrok and Johnston, 2001)."""


def restained(image: Rgb, haematoxylin: float, eosin: float, light: float = 1) -> Rgb:
    """Each factor is 1 for no change."""
    mixing = np.linalg.inv(STAINS) * (haematoxylin, eosin, 1) @ STAINS
    passed = np.exp(np.log(image.clip(1) / 255) @ mixing)
    return np.asarray((255 * light * passed).clip(0, 255).round(), np.uint8)
