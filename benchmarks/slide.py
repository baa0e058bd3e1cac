"""Build a large pyramidal slide, in Aperio's layout, from real H&E fields.

    python -m benchmarks.slide /tmp/bench/10mm2.svs --area-mm2 10 --data DATA

Irregular fragments lie on glass, each a mosaic of turned and mirrored MoNuSeg and CoNSeP fields.
Tiles are made as they are written, so memory does not depend on the area.
"""

import argparse
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import shapely
import tifffile
from shapely import affinity

from benchmarks.fields import FIELD_MPP, FIELD_PX, add_data_option, solid_fields

TILE_PX = 256
GLASS = (243, 242, 244)
GLASS_NOISE = 1.5
"""The SD of a pixel of `FIELD_MPP`. It averages out at coarser levels."""
GAP_UM = 150
LEVEL_STEP = 4
SMALLEST_LEVEL_PX = 4096
CODECS = {
    "jpeg": partial(imagecodecs.jpeg8_encode, level=80),
    # About 2 bits a pixel, near the 1.7 of tissue in a TCGA slide.
    "aperio_jp2000_rgb": partial(
        imagecodecs.jpeg2k_encode, level=36, codecformat="j2k", reversible=False
    ),
}


def lay_fragments(area_mm2: float, gap_um: float = GAP_UM, count: int = 6) -> shapely.MultiPolygon:
    """Lobed fragments of unequal size in two rows, in micrometres."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    lobes = np.arange(2, 8)[:, None]
    fragments, left, top = [], gap_um, gap_um
    for number, share in enumerate(rng.dirichlet(np.full(count, 8))):
        if number == count // 2:
            left, top = gap_um, shapely.total_bounds(fragments)[3] + gap_um
        waves = np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape)) * 0.25 / lobes
        shape = shapely.Polygon((np.exp(waves.sum(axis=0)) * [np.cos(angles), np.sin(angles)]).T)
        size = math.sqrt(share * area_mm2 * 1e6 / shape.area)
        shape = affinity.scale(shape, size, size)
        fragments.append(affinity.translate(shape, left - shape.bounds[0], top - shape.bounds[1]))
        left = fragments[-1].bounds[2] + gap_um
    return shapely.MultiPolygon(fragments)


class Level:
    """The slide at one pixel size."""

    def __init__(self, fields: list[np.ndarray], tissue_um: shapely.MultiPolygon, mpp: float):
        self.field_px = FIELD_PX * FIELD_MPP / mpp
        self.noise = GLASS_NOISE * FIELD_MPP / mpp
        self.tissue = affinity.scale(tissue_um, 1 / mpp, 1 / mpp, origin=(0, 0))
        self.width, self.height = np.add(self.tissue.bounds[2:], self.tissue.bounds[1]).astype(int)
        side = math.ceil(self.field_px)
        self.fields = [cv2.resize(f, (side, side), interpolation=cv2.INTER_AREA) for f in fields]
        self.rings = [shapely.get_coordinates(part) for part in self.tissue.geoms]
        shapely.prepare(self.tissue)

    def tiles(self, codec: str) -> Iterator[bytes]:
        noise = np.random.default_rng(0).normal(0, self.noise, (TILE_PX, TILE_PX, 1))
        glass = CODECS[codec](np.rint(GLASS + noise).astype(np.uint8))
        for top in range(0, self.height, TILE_PX):
            for left in range(0, self.width, TILE_PX):
                if self.tissue.intersects(shapely.box(left, top, left + TILE_PX, top + TILE_PX)):
                    yield CODECS[codec](self.render(left, top, TILE_PX, TILE_PX))
                else:
                    yield glass

    def render(self, left: int, top: int, width: int, height: int) -> np.ndarray:
        pixels = np.tile(np.array(GLASS * width, np.uint8), (height, 1)).reshape(height, width, 3)
        box = shapely.box(left, top, left + width, top + height)
        for row, rows, field_rows in self._spans(top, height):
            for column, columns, field_columns in self._spans(left, width):
                pixels[rows, columns] = self._field(row, column)[field_rows, field_columns]
        if not self.tissue.contains(box):
            rings = [(ring - (left, top)).astype(np.int32) for ring in self.rings]
            pixels[cv2.fillPoly(np.zeros((height, width), np.uint8), rings, 1) == 0] = GLASS
        return pixels

    def _spans(self, start: int, length: int) -> Iterator[tuple[int, slice, slice]]:
        """The fields along one axis: the index of each, its place, and the part of it shown."""
        for index in range(int(start / self.field_px), int((start + length) / self.field_px) + 1):
            first, last = (math.ceil(edge * self.field_px) for edge in (index, index + 1))
            low, high = max(first, start), min(last, start + length)
            if low < high:
                yield index, slice(low - start, high - start), slice(low - first, high - first)

    def _field(self, row: int, column: int) -> np.ndarray:
        choice, turns, flip = np.random.default_rng([row, column]).integers(
            [len(self.fields), 4, 2]
        )
        field = np.rot90(self.fields[choice], turns)
        return field[::-1] if flip else field


def build_slide(
    path: Path,
    fields: list[np.ndarray],
    tissue_um: shapely.MultiPolygon,
    mpp: float = FIELD_MPP,
    codec: str = "jpeg",
) -> None:
    levels = [Level(fields, tissue_um, mpp)]
    while max(levels[-1].width, levels[-1].height) > SMALLEST_LEVEL_PX:
        levels.append(Level(fields, tissue_um, mpp * LEVEL_STEP ** len(levels)))
    small = Level(fields, tissue_um, tissue_um.bounds[2] / 1000)

    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    with tifffile.TiffWriter(unfinished, bigtiff=True) as tiff:
        for level in levels:
            tiff.write(
                level.tiles(codec),
                shape=(level.height, level.width, 3),
                dtype=np.uint8,
                tile=(TILE_PX, TILE_PX),
                compression=codec,
                description=f"Aperio Image Library\n{level.width}x{level.height}|MPP = {mpp}",
                metadata=None,
            )
            # Readers of this layout take the second page for a thumbnail.
            if level is levels[0]:
                thumbnail = small.render(0, 0, small.width, small.height)
                tiff.write(thumbnail, compression="jpeg", metadata=None)
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("slide", type=Path)
    parser.add_argument("--area-mm2", type=float, default=10, help="of the fragments together")
    add_data_option(parser)
    options = parser.parse_args()
    build_slide(options.slide, solid_fields(options.data), lay_fragments(options.area_mm2))


if __name__ == "__main__":
    main()
