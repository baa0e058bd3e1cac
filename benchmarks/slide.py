"""Build a large pyramidal JPEG slide, in Aperio's layout, from real H&E fields.

    python benchmarks/slide.py /tmp/bench/10mm2.svs --area-mm2 10 --data DATA

Irregular fragments lie on glass, each a mosaic of turned and mirrored MoNuSeg and CoNSeP fields.
Tiles are made as they are written, so memory does not depend on the area.
"""

import argparse
import math
import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely
import tifffile
from shapely import affinity

FIELD_MPP = 0.25
FIELD_PX = 1000
TILE_PX = 256
GLASS = (243, 242, 244)
GAP_UM = 150
LEVEL_STEP = 4
SMALLEST_LEVEL_PX = 4096


def add_data_option(parser: argparse.ArgumentParser) -> None:
    folder = os.environ.get("PATHOTYPER_TEST_DATA")
    parser.add_argument(
        "--data",
        type=Path,
        default=folder,
        required=not folder,
        help="the folder that holds nuclei/monuseg and nuclei/consep ($PATHOTYPER_TEST_DATA)",
    )


def field_paths(data: Path) -> list[Path]:
    paths = [
        path
        for source in ("monuseg", "consep")
        for path in sorted((data / "nuclei" / source / "images").glob("*.jpg"))
    ]
    if not paths:
        raise SystemExit(f"{data} holds no nuclei/monuseg/images or nuclei/consep/images.")
    return paths


def read_field(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def is_solid_tissue(field: np.ndarray) -> bool:
    """False for a field that is largely empty or inked, whose area would cost little to analyse."""
    return bool(np.mean(field.min(axis=2) > 225) < 0.3 and np.mean(field.max(axis=2) < 60) < 0.03)


def lay_fragments(area_mm2: float, count: int = 6) -> shapely.MultiPolygon:
    """Lobed fragments of unequal size in two rows, in micrometres."""
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    lobes = np.arange(2, 8)[:, None]
    fragments, left, top = [], GAP_UM, GAP_UM
    for number, share in enumerate(rng.dirichlet(np.full(count, 8))):
        if number == count // 2:
            left, top = GAP_UM, shapely.total_bounds(fragments)[3] + GAP_UM
        waves = np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape)) * 0.25 / lobes
        shape = shapely.Polygon((np.exp(waves.sum(axis=0)) * [np.cos(angles), np.sin(angles)]).T)
        size = math.sqrt(share * area_mm2 * 1e6 / shape.area)
        shape = affinity.scale(shape, size, size)
        fragments.append(affinity.translate(shape, left - shape.bounds[0], top - shape.bounds[1]))
        left = fragments[-1].bounds[2] + GAP_UM
    return shapely.MultiPolygon(fragments)


class Level:
    """The slide at one pixel size."""

    def __init__(self, fields: list[np.ndarray], tissue_um: shapely.MultiPolygon, mpp: float):
        self.field_px = FIELD_PX * FIELD_MPP / mpp
        self.tissue = affinity.scale(tissue_um, 1 / mpp, 1 / mpp, origin=(0, 0))
        self.width, self.height = (int(side + GAP_UM / mpp) for side in self.tissue.bounds[2:])
        side = math.ceil(self.field_px)
        self.fields = [cv2.resize(f, (side, side), interpolation=cv2.INTER_AREA) for f in fields]
        self.rings = [shapely.get_coordinates(part) for part in self.tissue.geoms]
        shapely.prepare(self.tissue)

    def tiles(self) -> Iterator[np.ndarray]:
        for top in range(0, self.height, TILE_PX):
            for left in range(0, self.width, TILE_PX):
                yield self.render(left, top, TILE_PX, TILE_PX)

    def render(self, left: int, top: int, width: int, height: int) -> np.ndarray:
        pixels = np.tile(np.array(GLASS * width, np.uint8), (height, 1)).reshape(height, width, 3)
        box = shapely.box(left, top, left + width, top + height)
        if not self.tissue.intersects(box):
            return pixels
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


def build_slide(path: Path, data: Path, area_mm2: float, mpp: float = FIELD_MPP) -> None:
    fields = list(filter(is_solid_tissue, map(read_field, field_paths(data))))
    tissue_um = lay_fragments(area_mm2)
    levels = [Level(fields, tissue_um, mpp)]
    while max(levels[-1].width, levels[-1].height) > SMALLEST_LEVEL_PX:
        levels.append(Level(fields, tissue_um, mpp * LEVEL_STEP ** len(levels)))
    small = Level(fields, tissue_um, tissue_um.bounds[2] / 1000)

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    jpeg = {"compression": "jpeg", "compressionargs": {"level": 80}, "metadata": None}
    with tifffile.TiffWriter(partial, bigtiff=True) as tiff:
        for level in levels:
            tiff.write(
                level.tiles(),
                shape=(level.height, level.width, 3),
                dtype=np.uint8,
                tile=(TILE_PX, TILE_PX),
                description=f"Aperio Image Library\n{level.width}x{level.height}|MPP = {mpp}",
                maxworkers=1,
                **jpeg,
            )
            # Readers of this layout take the second page for a thumbnail.
            if level is levels[0]:
                tiff.write(small.render(0, 0, small.width, small.height), **jpeg)
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("slide", type=Path)
    parser.add_argument("--area-mm2", type=float, default=10, help="of the fragments together")
    parser.add_argument("--mpp", type=float, default=FIELD_MPP)
    add_data_option(parser)
    options = parser.parse_args()
    build_slide(options.slide, options.data, options.area_mm2, options.mpp)


if __name__ == "__main__":
    main()
