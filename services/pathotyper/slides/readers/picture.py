"""PNG and JPEG. Pillow reads the header, but not the pixels: it passes over damage in silence,
and keeps only the high byte of 16-bit colour."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
from imagecodecs import png_decode
from PIL import PngImagePlugin
from PIL.JpegImagePlugin import JpegImageFile
from simplejpeg import decode_jpeg

from pathotyper.geometry import Box
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.formats import Format, damaged
from pathotyper.slides.scan import Scan, StoredLevel, check_piece

_TILE_PX = 512

# A scanner's ICC profile or an editor's history can be far over the default of 1 MiB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    """Read a picture as one scan with no pixel size, since its dpi is only for printing."""
    # `Image.open` would apply Pillow's own, lower limit of size.
    with PngImagePlugin.PngImageFile(file) if kind == "PNG" else JpegImageFile(file) as header:
        check_piece(*header.size)
        # Pillow's own mode for 16-bit grey with opacity is RGBA.
        mode = str(header.tile[0].args) if kind == "PNG" else header.mode
        colours = Colours(
            "grey" if mode.startswith(("1", "L", "I")) else "CMYK" if mode == "CMYK" else "RGB",
            alpha="straight" if header.has_transparency_data else None,
            icc_profile=header.info.get("icc_profile"),
        )

    @cache
    def whole() -> Samples:
        try:
            samples = np.atleast_3d(_decode(file.read_bytes(), kind, colours))
        except (OSError, RuntimeError, ValueError):
            raise damaged(kind) from None
        if samples.shape != (header.height, header.width, colours.sample_count):
            raise damaged(kind)
        return samples

    def decode(tile: Box) -> Samples:
        return whole()[tile.top : tile.bottom, tile.left : tile.right]

    return kind, [Scan([StoredLevel(*header.size, _TILE_PX, _TILE_PX, decode)], colours, None)]


def _decode(data: bytes, kind: Format, colours: Colours) -> Samples:
    if kind == "PNG":
        return np.asarray(png_decode(data))
    samples: Samples = decode_jpeg(data, "GRAY" if colours.model == "grey" else colours.model)
    # JPEG stores the absence of ink.
    return ~samples if colours.model == "CMYK" else samples
