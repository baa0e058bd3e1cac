"""The cell network, which types one cell from a close view and a wide one."""

import torch
from torch import Tensor, nn

from pathotyper.training.networks.layers import convolution
from tools.starters.cells.labels import TYPES

EMBEDDING = 24

_FLARE = 0.03
"""Added before the logarithm, so that the noise of nearly black pixels does not dominate."""


class CellNetwork(nn.Module):
    """Takes (n, 2, 32, 32, 3) views from 0 to 255, and gives log odds and then an embedding."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.close = nn.Sequential(
            convolution(3, 2 * width, 4, 2),
            convolution(2 * width, 2 * width),
            convolution(2 * width, 4 * width, 2, 2),
            convolution(4 * width, 4 * width),
            convolution(4 * width, 4 * width, 4, 2),
        )
        self.wide = nn.Sequential(
            convolution(3, width, 4, 2),
            convolution(width, 2 * width, 4, 2),
            convolution(2 * width, 2 * width),
            convolution(2 * width, 2 * width, 4, 2),
        )
        # Both end as 4 × 4 maps, whose places are kept apart: the middle is the cell itself.
        self.mix = nn.Sequential(
            nn.Dropout(0.15), nn.Conv2d(6 * width, 6 * width, 4, bias=False),
            nn.BatchNorm2d(6 * width), nn.ReLU(), nn.Conv2d(6 * width, EMBEDDING, 1), nn.Flatten(),
        )  # fmt: skip
        self.head = nn.Linear(EMBEDDING, len(TYPES))

    def forward(self, views: Tensor) -> Tensor:
        # As optical density, standardised by the close view, the lamp's brightness and the
        # strength of the stain cancel out, while hue stays.
        density = torch.log(views.float() + 255 * _FLARE).flatten(2)
        density = density - density[:, :1].mean(2, keepdim=True)
        near = density[:, :1]
        density = density * torch.rsqrt((near * near).mean(2, keepdim=True) + 1e-3)
        images = density.reshape(-1, *views.shape[1:])
        close, wide = (images[:, view].permute(0, 3, 1, 2) for view in (0, 1))
        embedding = self.mix(torch.cat([self.close(close), self.wide(wide)], 1))
        return torch.cat([self.head(embedding), embedding], 1)
