"""The tissue network."""

from torch import nn

from pathotyper.training.networks.layers import Residual, convolution

CLASSES = ("glass", "tissue", "fat", "artefact", "ink")
GLASS, TISSUE, FAT, ARTEFACT, INK = range(len(CLASSES))
"""Ink is an artefact too, but has its own class because it also lies on bare glass."""

MPP = 1.0
"""Fine enough to show the wall of a fat cell, and to tell soft focus from lost focus."""
STEP_PX = 4
"""The side of the square that one output describes."""


def tissue_network() -> nn.Sequential:
    """Class scores for RGB images in [0, 1], at a quarter of their resolution.

    An output sees 19 pixels beyond its square. That is within a block's halo, so a label does
    not depend on where the block's edges fall.
    """
    return nn.Sequential(
        convolution(3, 16, size=4, stride=2),
        convolution(16, 32, size=4, stride=2),
        Residual(32),
        Residual(32),
        nn.Conv2d(32, len(CLASSES), 1),
    )
