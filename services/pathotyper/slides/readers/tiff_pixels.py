"""A TIFF's tiles and strips, decoded one at a time."""

import math
from collections.abc import Sequence

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFrame, TiffPage, TiffPageSeries

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides.colours import Samples
from pathotyper.slides.readers.codecs import JPEG_2000_STARTS, decode_colour_jpeg, has_hole
from pathotyper.slides.readers.tiff_metadata import tagged_size
from pathotyper.slides.scan import StoredLevel, check_piece

_RAW_ROWS = 64
_MAX_SAMPLES = 64


def stored_level(series: TiffPageSeries, indices: Sequence[int]) -> StoredLevel:
    """Return a level whose channels are those of some pages of a series."""
    layout = series.keyframe
    pages = [page for index in indices if (page := series[index]) is not None]
    if layout.compression not in TIFF.DECOMPRESSORS:
        raise SlideRejected(
            f"The TIFF uses an unknown compression ({int(layout.compression)}). "
            "Export it again with JPEG or LZW."
        )
    if layout.is_subsampled and layout.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        raise SlideRejected("The TIFF's subsampled colour is not supported. Save it as RGB.")
    if layout.dtype is None or layout.dtype.kind not in "buif":
        raise SlideRejected("The TIFF's sample type is not supported. Save it as 8-bit RGB.")
    width, height = layout.imagewidth, layout.imagelength
    planes, _, _, _, samples = layout.shaped
    # An uncompressed image is often a single strip, too large to read whole.
    raw = layout.is_final and not layout.is_tiled and all(page.is_contiguous for page in pages)
    if layout.is_tiled:
        tile_width, tile_height = layout.tilewidth, layout.tilelength
    else:
        tile_width, tile_height = width, min(height, _RAW_ROWS if raw else layout.rowsperstrip)

    def decode(tile: Box) -> Samples | None:
        index = tile.top // tile_height * columns + tile.left // tile_width
        parts = [
            _raw_rows(layout, page, plane, tile)
            if raw
            else _segment(layout, page, plane * per_plane + index)
            for page in pages
            for plane in range(planes)
        ]
        stored = [part for part in parts if part is not None]
        if len(stored) < len(parts):
            return None
        return stored[0] if len(stored) == 1 else np.concatenate(stored, axis=2)

    stated = tagged_size(layout)
    level = StoredLevel(
        width, height, tile_width, tile_height, decode, stated.mpp if stated else None
    )
    check_piece(tile_width, tile_height, planes * samples * layout.dtype.itemsize)
    columns = math.ceil(width / tile_width)
    per_plane = columns * math.ceil(height / tile_height)
    if raw:
        complete = all(sum(page.databytecounts) >= layout.nbytes for page in pages)
    else:
        complete = all(len(page.dataoffsets) >= planes * per_plane for page in pages)
    if not complete or len(pages) < len(indices) or planes * samples > _MAX_SAMPLES:
        raise SlideRejected(
            f"The TIFF claims {width:,} × {height:,} pixels of {planes * samples} samples, which "
            "it does not hold. Export it again."
        )
    return level


def _segment(layout: TiffPage, page: TiffPage | TiffFrame, index: int) -> Samples | None:
    offset, length = page.dataoffsets[index], page.databytecounts[index]
    if length == 0:
        return None
    data = _read(page, offset, length)
    if layout.compression == COMPRESSION.JPEG and layout.shaped[-1] == 3 and layout.dtype == "u1":
        # The tables and the tile are each a stream of their own, between two-byte markers.
        stream = data[:2] + (page.jpegtables or b"").rstrip(b"\0")[2:-2] + data[2:]
        return decode_colour_jpeg(stream, layout.chunks, layout.photometric == PHOTOMETRIC.RGB)
    if data.startswith(JPEG_2000_STARTS) and has_hole(data):
        raise ValueError("part of the tile was never written")
    segment = layout.decode(data, index, jpegtables=page.jpegtables)[0]
    return None if segment is None else np.asarray(segment[0])


def _raw_rows(layout: TiffPage, page: TiffPage | TiffFrame, plane: int, tile: Box) -> Samples:
    _, _, height, width, samples = layout.shaped
    dtype = np.dtype(layout.dtype).newbyteorder(page.parent.byteorder)
    row_bytes = width * samples * dtype.itemsize
    offset = page.dataoffsets[0] + (plane * height + tile.top) * row_bytes
    data = _read(page, offset, tile.height * row_bytes)
    return np.frombuffer(data, dtype).reshape(tile.height, width, samples)


def _read(page: TiffPage | TiffFrame, offset: int, length: int) -> bytes:
    # The JPEG decoder would fill the rest of a cut tile with grey, and say nothing.
    file = page.parent.filehandle
    if offset + length > file.size:
        raise EOFError
    file.seek(offset)
    return file.read(length)
