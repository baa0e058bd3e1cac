"""PNG and JPEG, through Pillow."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.formats import Format
from pathotyper.slides.scan import Scan, StoredLevel, check_piece

_TILE_PX = 512


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    """One scan, with no pixel size: a picture's dpi is for printing, whatever its value."""
    # `Image.open` would apply Pillow's own, lower limit of size.
    image = resources.enter_context(PngImageFile(file) if kind == "PNG" else JpegImageFile(file))
    check_piece(*image.size)
    deep = image.mode.startswith("I")
    transparent = image.has_transparency_data and not deep
    colours = Colours(
        "grey" if Image.getmodebase(image.mode) == "L" else "RGB",
        alpha="straight" if transparent else None,
        icc_profile=image.info.get("icc_profile"),
    )

    @cache
    def loaded() -> Image.Image:
        try:
            image.load()
        except (OSError, SyntaxError, ValueError):
            raise SlideRejected(
                f"The {kind} file is damaged or incomplete. Copy or export it again."
            ) from None
        return image

    def decode(tile: Box) -> Samples:
        part = loaded().crop(tile)
        return np.asarray(part if deep else part.convert("RGBA" if transparent else "RGB"))

    return kind, [Scan([StoredLevel(*image.size, _TILE_PX, _TILE_PX, decode)], colours, None)]
