"""From a file's samples to 8-bit sRGB."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from pathotyper.core.arrays import Rgb

Samples: TypeAlias = NDArray[Any]
"""(height, width, channels), in the file's own type and colour model."""
Alpha: TypeAlias = Literal["straight", "premultiplied"]

WHITE = 255
_FULL_SCALES = (1, *(2**bits - 1 for bits in range(8, 33)))
_OVERSHOOT = 1.25
"""Resizing or sharpening takes real-valued samples this far beyond white."""
_NO_NAME = re.compile(r"(c|ch|channel)?[ :]?[\d:/]*( - .*)?", re.IGNORECASE)
"""What Bio-Formats, ImageJ and QuPath call a channel that has no name."""
_COLOUR = re.compile(r"(?<![a-z])(?=([rgb]))(?:r|red|g|green|b|blue)(?![a-z])", re.IGNORECASE)
_TRANSMITTED = re.compile(
    r"bright[ _-]?field|transmi|\bh ?& ?e\b|\b(tl|bf|rgb)(\b|_)", re.IGNORECASE
)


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

    @property
    def sample_count(self) -> int:
        """Return the fewest samples that a pixel holds."""
        return {"RGB": 3, "YCbCr": 3, "CMYK": 4}.get(self.model, 1) + bool(self.alpha)

    def to_srgb(self, pixels: Rgb) -> Rgb:
        """Convert the result of `to_rgb` to sRGB, through the scanner's profile."""
        if self._rgb_transform is None:
            return pixels
        return np.asarray(self._rgb_transform.apply(Image.fromarray(pixels)))

    def to_rgb(self, samples: Samples, brightest: Callable[[], float]) -> Rgb:
        """Convert samples to 8-bit RGB on white.

        `brightest` gives the scan's greatest sample, and may be slow.
        """
        if self.palette is not None:
            return self.palette[samples[..., 0]]
        colour = samples[..., :-1] if self.alpha else samples
        if colour.dtype != np.uint8 or self.model == "channels":
            colour = _to_bytes(colour, self._full_scale(brightest(), colour.dtype.kind == "f"))
        rgb = self._mix(colour)
        if self.alpha is None:
            return rgb
        opaque = np.iinfo(samples.dtype).max if samples.dtype.kind in "iu" else 1
        if samples[..., -1].min() == opaque:
            return rgb
        opacity = samples[..., -1:].astype(np.float32) / opaque
        covered = rgb * opacity if self.alpha == "straight" else rgb
        return _to_bytes(covered + WHITE * (1 - opacity), WHITE)

    def _full_scale(self, brightest: float, real: bool) -> float:
        if self.model == "channels":
            return brightest or 1
        # Cameras store 10 to 15 bits in 16-bit samples, and few headers say how many.
        white = brightest / _OVERSHOOT if real else brightest
        return next((top for top in _FULL_SCALES if white <= top), brightest)

    def _mix(self, colour: Rgb) -> Rgb:
        if self.model == "RGB":
            return colour[..., :3]
        if self.model in ("YCbCr", "CMYK"):
            bands = [Image.fromarray(colour[..., i]) for i in range(3 + (self.model == "CMYK"))]
            image, inks = Image.merge(self.model, bands), self._ink_transform
            return np.asarray(inks.apply(image) if inks else image.convert("RGB"))
        if self.model == "channels" and colour.shape[2] > 1:
            # The first channel is nearly always the nuclear stain, which is shown in blue.
            return np.dstack([colour[..., i::3].max(axis=2, initial=0) for i in (2, 1, 0)])
        grey = WHITE - colour[..., :1] if self.model == "inverted grey" else colour[..., :1]
        return np.repeat(grey, 3, axis=2)

    @cached_property
    def _ink_transform(self) -> ImageCms.ImageCmsTransform | None:
        return _srgb_transform(self.icc_profile, "CMYK") if self.model == "CMYK" else None

    @cached_property
    def _rgb_transform(self) -> ImageCms.ImageCmsTransform | None:
        if (transform := _srgb_transform(self.icc_profile, "RGB")) is None:
            return None
        # Most profiles are sRGB under another name, and converting costs as much as decoding.
        lattice = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
        converted = np.asarray(transform.apply(Image.fromarray(lattice)), int)
        return transform if np.abs(converted - lattice).max() > 1 else None


def colour_order(names: Sequence[str], dtype: np.dtype[Any] | None) -> list[int] | None:
    """Return which of three grey planes are red, green and blue, if they are one picture's."""
    letters = [found[1].lower() if (found := _COLOUR.search(name)) else "" for name in names]
    transmitted = bool(names) and all(map(_TRANSMITTED.search, names))
    # Fluorescence too is often named blue, green and red, but is seldom of 8 bits.
    if sorted(letters) == ["b", "g", "r"] and (transmitted or dtype == np.uint8):
        return [letters.index(letter) for letter in "rgb"]
    named_so = [name[:1].lower() for name in names] == ["r", "g", "b"]
    unnamed = dtype == np.uint8 and all(map(_NO_NAME.fullmatch, names))
    return [0, 1, 2] if named_so or unnamed or transmitted else None


def _to_bytes(samples: Samples, full_scale: float) -> Rgb:
    scaled = np.nan_to_num(samples.astype(np.float32) * (WHITE / full_scale), copy=False)
    return np.asarray(np.rint(scaled).clip(0, WHITE), dtype=np.uint8)


def _srgb_transform(icc_profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """A profile that is damaged, or is for another mode, is ignored, as viewers do."""
    if not icc_profile:
        return None
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(icc_profile), srgb, mode, "RGB")
    except (ImageCms.PyCMSError, OSError, UnicodeError):
        return None
