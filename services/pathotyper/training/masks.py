"""A user's mask or label image: a value for each pixel of a slide."""

from pathlib import Path

import numpy as np
from PIL import Image

from pathotyper.core.arrays import Ints
from pathotyper.errors import InputRejected
from pathotyper.geometry import Extent

MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")


def read_mask(path: Path) -> Ints:
    """Read a mask as (height, width) values or palette indices, or (height, width, 3) colours."""
    try:
        with Image.open(path) as image:
            values = np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image)
    except Image.DecompressionBombError:
        raise InputRejected("The mask is too large. Export annotations in its place.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not a PNG or TIFF"
        raise InputRejected(f"The mask cannot be read: {cause[0].lower()}{cause[1:]}.") from None
    return values[..., 0] if values.ndim == 3 and (values == values[..., :1]).all() else values


def check_mask_fits(mask: Ints, extent: Extent) -> None:
    if mask.shape[:2] != (extent.height_px, extent.width_px):
        raise InputRejected(
            f"The mask has {mask.shape[1]} × {mask.shape[0]} pixels, but its image has "
            f"{extent.width_px} × {extent.height_px}. Export it at full resolution."
        )
