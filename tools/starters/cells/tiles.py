"""Images at the working resolution, with the nuclei that the starter finds in them."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from pathotyper.core.arrays import Floats, Ints, Rgb
from pathotyper.features import MEASURE_NAMES
from pathotyper.geometry import Box
from pathotyper.models.bundles import select_models
from pathotyper.models.bundles.network import load_network
from pathotyper.stages.features.measures import measure_cells
from pathotyper.stages.nuclei.detection import Maps, find_nuclei
from tools.starters.atlas import Case, Pyramid, open_pyramid

MPP = 0.5
CORE_PX, MARGIN_PX = 288, 48
SIDE_PX = CORE_PX + 2 * MARGIN_PX
TILES_PER_CASE = {"train": 128, "validation": 64, "test": 64}

_HALVINGS = 5
_SKIPPED_PX = 16
"""Of the margin, which the nucleus network need not see."""


@dataclass(frozen=True)
class Tiles:
    """Squares of `SIDE_PX`, and the nuclei in their cores."""

    pixels: Rgb
    corners: Ints
    """(tiles, 2): where each lies in its source, in the source's pixels."""
    tile: Ints
    """(nuclei,): the tile that holds each nucleus."""
    centres_px: Floats
    measures: Floats
    """(nuclei, 41), in the order of `MEASURE_NAMES`."""

    def places(self, source_mpp: float) -> Floats:
        """Return each nucleus's centre in the source's pixels."""
        return np.asarray(self.corners[self.tile] + self.centres_px * (MPP / source_mpp))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for field in fields(self):
            np.save(folder / field.name, getattr(self, field.name))

    @classmethod
    def load(cls, folder: Path) -> "Tiles":
        return cls(*(np.load(folder / f"{field.name}.npy", "r") for field in fields(cls)))


def detect(pixels: Sequence[Rgb], corners: Ints) -> Tiles:
    """Find the nuclei whose peaks lie in the tiles' cores."""
    bundle = select_models({"nuclei": "nuclei"}).nuclei
    network, inner = load_network(bundle, "cpu"), slice(_SKIPPED_PX, -_SKIPPED_PX)
    side, start = SIDE_PX - 2 * _SKIPPED_PX, MARGIN_PX - _SKIPPED_PX
    centres, measures = [], [np.empty((0, len(MEASURE_NAMES)), np.float32)]
    for image in (np.ascontiguousarray(tile[inner, inner]) for tile in pixels):
        found = find_nuclei(
            Maps(*network(image)),
            Box(0, 0, side, side),
            bundle.manifest.decoding,
            MPP,
            choose=lambda peaks: np.asarray(((peaks >= start) & (peaks < start + CORE_PX)).all(1)),
        )
        outlines_um = found.outlines_px._replace(vertices=found.outlines_px.vertices * MPP)
        seen = np.ones((side, side), bool)
        centres.append(found.centres_px + _SKIPPED_PX)
        measures.append(measure_cells(outlines_um, image, found.labels, MPP, seen).values)
    tile = np.repeat(np.arange(len(pixels)), [len(each) for each in centres])
    return Tiles(np.stack(pixels), corners, tile, np.vstack(centres), np.vstack(measures))


def case_tiles(atlas: Path, case: Case, cache: Path) -> Tiles:
    """Return a case's tiles. Every nucleus of its box has the same chance to be among them."""
    folder = cache / case.name
    if not (folder / "measures.npy").exists():
        with open_pyramid(atlas, case) as pyramid:
            corners = _draw_corners(pyramid)
            pixels = [pyramid.read_square(x, y, SIDE_PX, MPP) for x, y in corners.tolist()]
        detect(pixels, corners).save(folder)
    return Tiles.load(folder)


def _draw_corners(pyramid: Pyramid) -> Ints:
    """Draw, from a grid of cores, some that are at least a twentieth stained."""
    case, scale = pyramid.case, 2**_HALVINGS
    overview = pyramid.read(case.box.coarsened(scale), _HALVINGS)
    stained = overview.max(axis=2) - overview.min(axis=2) > 12
    step = math.ceil(CORE_PX * MPP / case.mpp)
    cores = [
        (case.box.left + x, case.box.top + y)
        for y in range(0, case.box.height - step, step)
        for x in range(0, case.box.width - step, step)
        if stained[y // scale : (y + step) // scale, x // scale : (x + step) // scale].mean() > 0.05
    ]
    drawn = np.random.default_rng(zlib.crc32(case.name.encode())).permutation(cores)
    return np.asarray(drawn[: TILES_PER_CASE[case.split]] - round(MARGIN_PX * MPP / case.mpp))
