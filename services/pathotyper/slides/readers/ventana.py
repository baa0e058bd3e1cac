"""Ventana BIF, whose full-size tiles overlap by amounts that its header lists."""

from dataclasses import replace
from functools import lru_cache, partial
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import fromstring
from tifffile import TiffPage

from pathotyper.core.arrays import Ints
from pathotyper.geometry import Box
from pathotyper.slides.colours import Samples
from pathotyper.slides.levels import decode_tile, white
from pathotyper.slides.scan import Scan, StoredLevel

_CACHED_TILES = 8


def stitched(scan: Scan, page: TiffPage) -> Scan:
    """Return the scan with each tile in its place, given the page of its full-size level."""
    full, header = scan.levels[0], fromstring(page.tags["XMP"].value.rstrip(b"\0"))
    areas = zip(header.iterfind(".//ImageInfo"), header.iterfind("AoiOrigin/*"), strict=True)
    scanned = [_corners(*area, full) for area in areas if area[0].get("AOIScanned") != "0"]
    corners = np.concatenate(scanned)
    stored, placed = corners[:, :2], corners[:, 2:]
    if np.array_equal(stored, placed):
        return scan
    read = lru_cache(maxsize=_CACHED_TILES)(partial(decode_tile, full))

    def decode(box: Box) -> Samples:
        pixels = white(box)
        near = ((placed < box[2:]) & (placed + full.tile_px > box[:2])).all(axis=1)
        for left, top, x, y in corners[near].tolist():
            tile = full.tile(top // full.tile_height_px, left // full.tile_width_px)
            moved = Box(x, y, x + tile.width, y + tile.height)
            if (part := moved.clipped_to(box)).area and (samples := read(tile)) is not None:
                pixels[part.slices_in(box)] = samples[part.slices_in(moved)]
        return pixels

    width, height = np.minimum(placed.max(axis=0) + full.tile_px, full.size_px).tolist()
    # Scanners differ in whether the reduced levels keep the overlaps, so those are not used.
    return replace(scan, levels=[replace(full, width_px=width, height_px=height, decode=decode)])


def _corners(area: Element, origin: Element, full: StoredLevel) -> Ints:
    """Return, for each tile of a scanned area, its x and y as stored and then as stitched."""
    rows, columns = int(area.attrib["NumRows"]), int(area.attrib["NumCols"])
    if (np.multiply((columns - 1, rows - 1), full.tile_px) >= full.size_px).any():
        raise ValueError("more tiles than the image holds")

    def place(number: str) -> tuple[int, int]:
        """Tiles are numbered from the bottom left, with every other row running backwards."""
        up, along = divmod(int(number) - 1, columns)
        return rows - 1 - up, columns - 1 - along if up % 2 else along

    overlaps = np.zeros((2, rows, columns))
    for joint in area.iterfind("TileJointInfo"):
        one, other = sorted(place(joint.attrib[tile]) for tile in ("Tile1", "Tile2"))
        if joint.get("FlagJoined") != "0":
            axis = int(one[0] != other[0])
            overlaps[axis, *other] = float(joint.attrib[("OverlapX", "OverlapY")[axis]])
    row, column = np.indices((rows, columns))
    x = int(origin.attrib["OriginX"]) + column * full.tile_width_px
    y = int(origin.attrib["OriginY"]) + row * full.tile_height_px
    corners = [x, y, x - overlaps[0].cumsum(axis=1), y - overlaps[1].cumsum(axis=0)]
    return np.rint(np.dstack(corners)).astype(np.int64).reshape(-1, 4)
