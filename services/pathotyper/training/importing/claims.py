"""What the user says of a model, held against what the model says of itself."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from pathotyper.errors import BundleRejected

_MPP_KEYS = ("mpp", "pixel_size", "pixel_size_um", "spacing_um_px", "microns_per_pixel")
_CLASS_KEYS = ("classes", "class_names", "labels")
_MPP_TOLERANCE = 0.05
_LONGEST_NOTE = 10_000


@dataclass(frozen=True)
class Claims:
    mpp: float
    classes: tuple[str, ...] = ()
    scale: str | None = None
    """A key of `graph.SCALES`. By default, what is usual for the kind of model."""
    background: str | None = None
    artefacts: tuple[str, ...] = ()
    licence: str = "not stated"
    sample: Path | None = None
    sample_mpp: float | None = None

    def check(self, model: onnx.ModelProto, kind: str, mpp_range: tuple[float, float]) -> None:
        finest, coarsest = mpp_range
        if not finest <= self.mpp <= coarsest:
            raise BundleRejected(
                f"A pixel size of {self.mpp:g} µm does not fit {kind}, which must read "
                f"{finest:g} to {coarsest:g} µm/px. Give the size that it was trained at."
            )
        notes = {
            entry.key.casefold(): entry.value[:_LONGEST_NOTE] for entry in model.metadata_props
        }
        for text in (notes[key] for key in _MPP_KEYS if key in notes):
            number = re.search(r"\d*\.?\d+(e-?\d+)?", text.replace(",", ".").lower())
            if number and not math.isclose(float(number[0]), self.mpp, rel_tol=_MPP_TOLERANCE):
                raise BundleRejected(
                    f"The model states a pixel size of {number[0]} µm, but --mpp is {self.mpp:g}."
                )
        for text in (notes[key] for key in _CLASS_KEYS if key in notes):
            stated = _names(re.sub(r"[\"']?\d+[\"']?\s*:", "", text).split(","))
            # A HoVer-Net's first type is its background, which the user need not name.
            if self.classes and _names(self.classes) not in (stated, stated[1:]):
                raise BundleRejected(
                    f"The model states the classes {', '.join(stated)[:200]}, in that order, "
                    "but --classes gives others."
                )


def _names(texts: Sequence[str]) -> list[str]:
    return [text.strip(" \n[]{}()\"'").casefold() for text in texts]
