"""From a file's samples to 8-bit sRGB."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from pathotyper.arrays import Rgb

Samples: TypeAlias = NDArray[Any]
"""(height, width, channels), in the file's own type and colour model."""
Alpha: TypeAlias = Literal["straight", "premultiplied"]

WHITE = 255
_CAMERA_MAXIMA = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1, 2**32 - 1)


@dataclass(frozen=True)
class Colours:
    """What a scan's samples mean. `channels` are independent signals, as in fluorescence."""

    model: Literal["RGB", "YCbCr", "CMYK", "palette", "grey", "inverted grey", "channels"] = "RGB"
    alpha: Alpha | None = None
    """Whether the last sample is opacity."""
    palette: Rgb | None = None
    icc_profile: bytes | None = None

    @property
    def has_hues(self) -> bool:
        return self.model in ("RGB", "YCbCr", "CMYK", "palette")

    def to_rgb(self, samples: Samples, brightest: Callable[[], float]) -> Rgb:
        """8-bit RGB on white. `brightest` gives the scan's greatest sample, and may be slow."""
        if self.palette is not None:
            return self.palette[samples[..., 0]]
        colour = samples[..., :-1] if self.alpha else samples
        if colour.dtype != np.uint8 or self.model == "channels":
            colour = _to_bytes(colour, self._full_scale(brightest()))
        rgb = self._mix(colour)
        if self.alpha is None:
            return rgb
        opaque = np.iinfo(samples.dtype).max if samples.dtype.kind in "iu" else 1
        if samples[..., -1].min() == opaque:
            return rgb
        opacity = samples[..., -1:].astype(np.float32) / opaque
        covered = rgb * opacity if self.alpha == "straight" else rgb
        return _to_bytes(covered + WHITE * (1 - opacity), WHITE)

    def _full_scale(self, brightest: float) -> float:
        # Cameras store 10, 12 or 14 bits in 16-bit samples, and few headers say which.
        if self.model == "channels":
            return brightest or 1
        return next((top for top in _CAMERA_MAXIMA if brightest <= top), brightest)

    def _mix(self, colour: Rgb) -> Rgb:
        if self.model == "RGB":
            return colour[..., :3]
        if self.model in ("YCbCr", "CMYK"):
            bands = [Image.fromarray(colour[..., i]) for i in range(3 + (self.model == "CMYK"))]
            return np.asarray(Image.merge(self.model, bands).convert("RGB"))
        if self.model == "channels" and colour.shape[2] > 1:
            # The first channel is nearly always the nuclear stain, which is shown in blue.
            return np.dstack([colour[..., i::3].max(axis=2, initial=0) for i in (2, 1, 0)])
        grey = WHITE - colour[..., :1] if self.model == "inverted grey" else colour[..., :1]
        return np.repeat(grey, 3, axis=2)


def _to_bytes(samples: Samples, full_scale: float) -> Rgb:
    scaled = np.nan_to_num(samples.astype(np.float32) * (WHITE / full_scale), copy=False)
    return np.asarray(np.rint(scaled).clip(0, WHITE), dtype=np.uint8)


def srgb_converter(icc_profile: bytes | None) -> Callable[[Rgb], Rgb]:
    """Applies a scanner's profile. One that is damaged or not for RGB is ignored, as viewers do."""
    if not icc_profile:
        return np.asarray
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(icc_profile), ImageCms.createProfile("sRGB"), "RGB", "RGB"
        )
    except (ImageCms.PyCMSError, OSError):
        return np.asarray

    def convert(pixels: Rgb) -> Rgb:
        return np.asarray(transform.apply(Image.fromarray(pixels)))

    # Most profiles are sRGB under another name, and converting costs as much as decoding.
    lattice = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    is_srgb = np.abs(convert(lattice).astype(int) - lattice).max() <= 1
    return np.asarray if is_srgb else convert
