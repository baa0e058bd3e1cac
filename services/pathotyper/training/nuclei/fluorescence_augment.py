"""How other microscopes and stainings would show the same fluorescence."""

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.models.bundles.channels import BRIGHT_DENSITY
from pathotyper.training.networks.colour import blur, uniform


def augment(images: Tensor, strength: float = 1.0) -> Tensor:
    """Vary (n, c, h, w) normalised channels in [0, 1]: the staining, the optics, the camera."""

    def between(low: float, high: float) -> Tensor:
        return uniform(images, low, high, images.shape[1])

    def seldom(most: float) -> Tensor:
        return severity * most * between(0, 1) ** 3

    severity = strength * uniform(images, 0, 1)
    signal = -torch.log(images.clamp(1 / 255, 1)) / BRIGHT_DENSITY
    signal = signal ** torch.exp(strength * between(-0.35, 0.35))
    signal = signal * torch.exp(seldom(0.7) * _clouds(images, 24))
    haze = F.interpolate(
        blur(F.avg_pool2d(signal, 4), uniform(images, 0.8, 3)), scale_factor=4, mode="bilinear"
    )
    autofluorescence = seldom(0.12) * (_clouds(images, 16) + 0.5 * _clouds(images, 5) + 1)
    signal = torch.lerp(signal, haze, seldom(0.6)) + autofluorescence.clamp(min=0)
    signal = blur(signal, 0.2 + severity * 1.8 * uniform(images, 0, 1) ** 3)
    # Noise is coarse in an image that was enlarged to the model's pixel size.
    grain = torch.where(between(0, 1) < 0.6, torch.randn_like(images), _clouds(images, 2))
    signal = signal + grain * (seldom(0.1) + seldom(0.2) * signal.clamp(min=0).sqrt())
    signal = torch.minimum(signal, 0.7 + between(0, 6) / strength)
    signal = signal * torch.exp(strength * between(-0.9, 0.7)) + seldom(0.3)
    return torch.exp(-BRIGHT_DENSITY * signal.clamp(min=0))


def _clouds(images: Tensor, grain_px: int) -> Tensor:
    """Smooth noise of about unit spread, shaped like the images."""
    count, channels, height, width = images.shape
    shape = (count, channels, height // grain_px + 1, width // grain_px + 1)
    coarse = torch.randn(shape, device=images.device)
    return 1.5 * F.interpolate(coarse, (height, width), mode="bilinear")
