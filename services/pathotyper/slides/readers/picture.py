"""PNG and JPEG, through Pillow."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from pathotyper.geometry import Box
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.formats import Format, damaged
from pathotyper.slides.scan import Scan, StoredLevel, check_piece

_TILE_PX = 512


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    """One scan, with no pixel size: a picture's dpi is for printing, whatever its value."""
    # `Image.open` would apply Pillow's own, lower limit of size.
    image = resources.enter_context(PngImageFile(file) if kind == "PNG" else JpegImageFile(file))
    check_piece(*image.size)
    # Pillow keeps only the high byte of 16-bit colour, which is nearly black for a 12-bit camera.
    stored_mode = str(image.tile[0].args) if kind == "PNG" else image.mode
    deep = ";16" in stored_mode
    transparent = image.has_transparency_data
    colours = Colours(
        "grey" if stored_mode.startswith(("1", "L", "I")) else "RGB",
        alpha="straight" if transparent else None,
        icc_profile=image.info.get("icc_profile"),
    )

    @cache
    def loaded() -> Image.Image | Samples:
        try:
            if deep:
                from imagecodecs import png_decode

                return np.asarray(png_decode(file.read_bytes()))
            image.load()
        except (OSError, RuntimeError, SyntaxError, ValueError):
            raise damaged(kind) from None
        return image

    def decode(tile: Box) -> Samples:
        whole = loaded()
        if isinstance(whole, np.ndarray):
            return whole[tile.top : tile.bottom, tile.left : tile.right]
        return np.asarray(whole.crop(tile).convert("RGBA" if transparent else "RGB"))

    return kind, [Scan([StoredLevel(*image.size, _TILE_PX, _TILE_PX, decode)], colours, None)]
