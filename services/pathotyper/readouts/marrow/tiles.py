"""`tiles.parquet`: each tile's place, what it holds, a small picture and its embedding."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal

import cv2
import numpy as np
import pyarrow as pa
import shapely

from pathotyper.analysis import TileEmbeddings, Workspace
from pathotyper.core.arrays import Bytes, Floats, Ints
from pathotyper.geometry import UM2_PER_MM2, Box
from pathotyper.readouts.marrow.form import EMBEDDING_KEY, TILES_FILE
from pathotyper.readouts.marrow.tissues import FAT, GREY_TISSUE
from pathotyper.stages.reporting.blocks import NO_FRAGMENT, FragmentFinder
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.figures.pixels import ScenePixels, encode_jpeg
from pathotyper.stages.reporting.parquet import TableWriter

_LEAST_COVER = 0.5
"""Of a tile, by tissue and fat."""
_PROBES = 16
"""A tile's shares are counted at this many points across and down."""
_PICTURE_PX = 96
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def write_tiles(
    workspace: Workspace, slides: Sequence[SlideCensus], cores: Sequence[Mapping[int, str]]
) -> int:
    """Write `tiles.parquet`, and return the number of tiles.

    For each slide, `cores` names the core of each fragment, if it has any.
    """
    count = 0
    metadata: dict[Any, Any] = {EMBEDDING_KEY: workspace.models.by_kind["embedding"].sha256}
    empty = pa.schema({"slide": pa.int32()}, metadata)
    with workspace.publish(TILES_FILE) as stream, closing(TableWriter(stream, empty)) as table:
        for slide, census in enumerate(slides):
            for scene in range(len(census.cells)):
                for columns in _blocks(ScenePixels(workspace, slide, scene), census, cores[slide]):
                    table.add(batch := pa.record_batch(columns, metadata=metadata))
                    count += len(batch)
    return count


def _blocks(
    pixels: ScenePixels, census: SlideCensus, cores: Mapping[int, str]
) -> Iterator[dict[str, Any]]:
    workspace, scene = pixels.workspace, census.survey.scenes[pixels.scene]
    finder = FragmentFinder([f for f in census.tissue.fragments if f.scene == pixels.scene])
    outlines = {
        region.tissue: shapely.from_wkb(region.outline_wkb)
        for region in census.tissue.regions
        if region.scene == pixels.scene
    }
    patches = {name: shapely.get_parts(outlines.get(name)) for name in workspace.tissues.analysed}
    trees = {name: shapely.STRtree(each) for name, each in patches.items()}
    side_um = workspace.models.by_kind["embedding"].manifest.tile_px * pixels.mpp
    cells = census.cells[pixels.scene]
    squares = _square(cells["centre_um"], side_um)
    order = np.argsort(squares)
    squares, running_um2 = squares[order], np.cumsum(np.append(0.0, cells["area_um2"][order]))

    for block in scene.blocks:
        tiles = workspace.load(TileEmbeddings, pixels.slide, block)
        if not len(tiles.boxes):
            continue
        boxes_um = tiles.boxes * pixels.mpp
        probes = _probes(boxes_um)
        shares = _shares(probes, trees)
        cover = np.sum(list(shares.values()), axis=0)
        # Most of a tile's probes decide its fragment, since its centre may lie in a tear.
        numbers = finder.numbers(probes[:, ::5].reshape(-1, 2)).reshape(len(probes), -1)
        fragments = np.array([np.bincount(row, row != NO_FRAGMENT).argmax() for row in numbers])
        kept = (cover >= _LEAST_COVER) & (fragments != NO_FRAGMENT)
        if not (kept := kept & (np.isin(fragments, list(cores)) if cores else True)).any():
            continue
        low, high = boxes_um[kept, :2], boxes_um[kept, 2:]
        centres_um = (low + high) / 2
        first, last = (squares.searchsorted(_square(centres_um, side_um), s) for s in _SIDES)
        known = np.nan if census.survey.stain == "grey" else 1.0
        tissue_mm2 = cover[kept] * (high - low).prod(axis=1) / UM2_PER_MM2
        x, y = scene.extent.pixel_size.um_to_slide(centres_um).round(1).T
        yield {
            "slide": np.full(len(x), pixels.slide, np.int32),
            "scene": np.full(len(x), pixels.scene, np.int32),
            "core": pa.array([cores.get(number) for number in fragments[kept]], pa.string()),
            "x": x,
            "y": y,
            "tile_column": np.rint(low[:, 0] / side_um).astype(np.int32),
            "tile_row": np.rint(low[:, 1] / side_um).astype(np.int32),
            **{
                f"{name}_percent": 100 * share[kept] / cover[kept] * (1 if name == FAT else known)
                for name, share in shares.items()
                if name != GREY_TISSUE
            },
            "nuclei_per_mm2": (last - first) / tissue_mm2 * known,
            "nucleus_area_um2": (running_um2[last] - running_um2[first])
            / np.where(last > first, last - first, np.nan),
            "jpeg": [_picture(pixels.around(block, Box(*b))) for b in tiles.boxes[kept].tolist()],
            **{f"embedding_{i}": column for i, column in enumerate(tiles.vectors[kept].T)},
        }


def _square(points_um: Floats, side_um: float) -> Ints:
    """One number for each square of the tiles' grid."""
    columns, rows = (points_um // side_um).astype(np.int64).T
    return np.asarray((rows << 32) + columns)


def _probes(boxes_um: Floats) -> Floats:
    """(boxes, points, 2), evenly spread over each box."""
    steps = (np.indices((_PROBES, _PROBES)).reshape(2, -1).T + 0.5) / _PROBES
    low, high = boxes_um[:, None, :2], boxes_um[:, None, 2:]
    return np.asarray(low + steps * (high - low))


def _shares(probes: Floats, patches: Mapping[str, shapely.STRtree]) -> dict[str, Floats]:
    """For each class, the share of each tile's probes that lie on one of its patches."""
    points = shapely.STRtree(np.asarray(shapely.points(probes.reshape(-1, 2))))
    around = shapely.box(*probes.min(axis=(0, 1)), *probes.max(axis=(0, 1)))
    shares: dict[str, Floats] = {}
    for name, tree in patches.items():
        shapely.prepare(near := tree.geometries[tree.query(around)])
        hit = np.unique(points.query(near, "intersects")[1])
        shares[name] = np.bincount(hit // _PROBES**2, minlength=len(probes)) / _PROBES**2
    return shares


def _picture(tile: Bytes) -> bytes:
    small = cv2.resize(tile, (_PICTURE_PX, _PICTURE_PX), interpolation=cv2.INTER_AREA)
    return encode_jpeg(np.asarray(small), 80)
