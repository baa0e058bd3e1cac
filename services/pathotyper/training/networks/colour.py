"""How other laboratories' stains and scanners would show the same tissue.

Each function takes and returns (n, 3, h, w) images in [0, 1], and varies each image separately.
"""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.slides.stains import STAINS

_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813))


def augment(images: Tensor) -> Tensor:
    return compress(refocus(recolour(images)))


def recolour(images: Tensor) -> Tensor:
    """Change the section's thickness, then stain and light."""
    images = images.clamp(min=0) ** torch.exp(uniform(images, -0.5, 0.9) * uniform(images, 0, 1))
    return relight(restain(images))


def uniform(images: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Return a random value for each image, shaped to broadcast over it."""
    return torch.empty(len(images), channels, 1, 1, device=images.device).uniform_(low, high)


def restain(images: Tensor, strength: float = 1.0) -> Tensor:
    """Change each stain's amount and hue."""
    stains, unmix = _with_inverse(STAINS, images.device)
    spread = strength * uniform(images, 0.2, 1.0)[..., 0]
    amounts = torch.exp(spread * uniform(images, -0.6, 0.6, 3)[..., 0])
    hues = stains + 0.11 * spread * torch.randn(len(images), 3, 3, device=images.device)
    density = -torch.log(images.clamp(min=1 / 255))
    return torch.exp(-_mixed(density, unmix @ (amounts * hues))).clamp(max=1)


def relight(images: Tensor, strength: float = 1.0) -> Tensor:
    """Change saturation, gamma, flare, exposure and white balance."""
    spread = strength * uniform(images, 0.0, 1.0)
    grey = images.mean(1, keepdim=True)
    images = torch.lerp(grey, images, torch.exp(spread * uniform(images, -0.5, 0.35))).clamp(0, 1)
    images = images ** torch.exp(spread * uniform(images, -0.35, 0.35))
    flare = spread * uniform(images, -0.08, 0.15)
    gain = torch.exp(spread * (uniform(images, -0.15, 0.1) + uniform(images, -0.05, 0.05, 3)))
    return ((images * (1 - flare) + flare) * gain).clamp(0, 1)


def blur(images: Tensor, sigma_px: Tensor, radius_px: int = 3) -> Tensor:
    """Blur each image with a Gaussian of its own sigma."""
    count, channels, height, width = images.shape
    taps = torch.arange(-radius_px, radius_px + 1, device=images.device)
    weights = torch.softmax(-0.5 * (taps / sigma_px.reshape(count, 1)) ** 2, 1)
    weights = weights.repeat_interleave(channels, 0)
    planes = F.pad(images, (radius_px,) * 4, mode="replicate").flatten(0, 1)[None].contiguous()
    planes = F.conv2d(planes, weights[:, None, None, :], groups=count * channels)
    planes = F.conv2d(planes, weights[:, None, :, None], groups=count * channels)
    return planes.reshape(count, channels, height, width)


def refocus(images: Tensor, strength: float = 1.0) -> Tensor:
    """Soften or sharpen, and add sensor noise."""
    softer = blur(images, uniform(images, 0.5, 1.2))
    towards_softer = strength * uniform(images, -1.0, 1.2) * uniform(images, 0.0, 1.3)
    noise = 0.03 * strength * uniform(images, 0.0, 1.0) ** 3 * torch.randn_like(images)
    return (torch.lerp(images, softer, towards_softer.clamp(max=1)) + noise).clamp(0, 1)


def compress(images: Tensor) -> Tensor:
    """Quantise half of the images as JPEG does. Their sides must be multiples of 8."""
    count, channels, height, width = images.shape
    to_ycbcr, to_rgb = _with_inverse(_TO_YCBCR, images.device)
    cosines, steps = _jpeg_tables(images.device)
    squares = _mixed(images, to_ycbcr.T).reshape(count, channels, height // 8, 8, width // 8, 8)
    spectrum = torch.einsum("ui,ncyixj,vj->ncyuxv", cosines, squares, cosines)
    quantum = steps * uniform(images, 0.05, 0.7)[..., None, None]
    spectrum = torch.round(spectrum / quantum) * quantum
    squares = torch.einsum("ui,ncyuxv,vj->ncyixj", cosines, spectrum, cosines)
    compressed = _mixed(squares.reshape(images.shape), to_rgb.T).clamp(0, 1)
    return torch.where(uniform(images, 0, 1) < 0.5, compressed, images)


def _mixed(images: Tensor, matrix: Tensor) -> Tensor:
    """Each pixel, as a row, times a 3 × 3 matrix (or one matrix for each image)."""
    rows = matrix.expand(len(images), 3, 3)[..., None, None]
    return images[:, :1] * rows[:, 0] + images[:, 1:2] * rows[:, 1] + images[:, 2:] * rows[:, 2]


@functools.cache
def _with_inverse(
    rows: tuple[tuple[float, ...], ...], device: torch.device
) -> tuple[Tensor, Tensor]:
    matrix = torch.tensor(rows)
    return matrix.to(device), matrix.inverse().to(device)


@functools.cache
def _jpeg_tables(device: torch.device) -> tuple[Tensor, Tensor]:
    """The 8-point cosine transform, and smooth likenesses of JPEG's steps at quality 50."""
    index = torch.arange(8.0)
    cosines = torch.cos(math.pi * index[:, None] * (index + 0.5) / 8) / 2
    cosines[0] /= math.sqrt(2)
    frequency = index[:, None] + index
    luma, chroma = 10 + 7 * frequency, (17 + 5 * frequency**2).clamp(max=99)
    steps = torch.stack([luma, chroma, chroma])[None, :, None, :, None, :] / 255
    return cosines.to(device), steps.to(device)
