"""The labelled nuclei of the atlas and the public sets, in one form."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates

from pathotyper.core.arrays import Bytes, Floats, Ints, Rgb
from pathotyper.slides.filtering import filtered, taps
from pathotyper.stages.nuclei.appearance import cell_views
from pathotyper.training.metrics.scores import match_to_boxes
from pathotyper.training.public.datasets import Field, list_fields
from pathotyper.training.public.truth import read_truth
from pathotyper.training.splits import Split
from tools.starters.atlas import list_cases
from tools.starters.cells.labels import TYPES, labelled_nuclei, likelihood, nuclei_by_region
from tools.starters.cells.tiles import (
    CORE_PX,
    MARGIN_PX,
    MPP,
    SIDE_PX,
    Tiles,
    case_tiles,
    detect,
)


@dataclass(frozen=True)
class Folders:
    atlas: Path
    """Holds a clone of each case."""
    data: Path
    """Holds the public sets."""
    cache: Path


@dataclass(frozen=True)
class Source:
    """The nuclei of one atlas case, or of one split of a public set."""

    name: str
    tiles: Tiles
    fits: Floats
    """(nuclei, types): how well each type fits a nucleus's label. Without a label, all do."""
    draws: np.ndarray
    """How each got its label: `random`, `ranked`, `region`, `follicle`, `public`, or not at all."""
    patients: np.ndarray

    def drawn(self, *draws: str) -> Ints:
        return np.flatnonzero(np.isin(self.draws, draws))

    def views(self, nuclei: Ints) -> Bytes:
        """Return the views of these nuclei, which must be in ascending order."""
        tile, centres = self.tiles.tile[nuclei], self.tiles.centres_px[nuclei]
        parts = [
            cell_views(self.tiles.pixels[n], centres[tile == n], centres[tile == n].astype(int))
            for n in np.unique(tile)
        ]
        return np.concatenate(parts)


def atlas_sources(folders: Folders, split: str) -> list[Source]:
    """Return each case of a split. A cell's own label overrides that of its region."""
    sources = []
    for case in list_cases(split):
        tiles = case_tiles(folders.atlas, case, folders.cache)
        places, source = tiles.places(case.mpp), _unlabelled(case.name, tiles, [case.name])
        for label, nuclei in nuclei_by_region(case.name, places):
            source.fits[nuclei] = likelihood(label)
            source.draws[nuclei] = "follicle" if label == "follicle" else "region"
        for cell in labelled_nuclei(case.name, places, case.mpp).to_dict("records"):
            source.fits[cell["nucleus"]] = likelihood(cell["label"])
            source.draws[cell["nucleus"]] = cell["draw"]
        sources.append(source)
    return sources


def public_source(folders: Folders, name: str, split: Split) -> Source:
    """Return a public set's nuclei. NuCLS's plasma cells take our second reading."""
    fields = list_fields(folders.data, split, sources=[name])
    cut = [(field, *tile) for field in fields for tile in _cut_into_tiles(field)]
    folder = folders.cache / f"{name}-{split}"
    if not (folder / "measures.npy").exists():
        detect([pixels for *_, pixels in cut], np.array([at for _, at, _ in cut])).save(folder)
    tiles = Tiles.load(folder)
    source = _unlabelled(name, tiles, [field.patient for field, *_ in cut])
    places, paths = tiles.places(fields[0].mpp), np.array([field.path.stem for field, *_ in cut])
    for field in fields:
        nuclei, truth = np.flatnonzero(paths[tiles.tile] == field.path.stem), read_truth(field)
        if name == "nucls":
            marks = match_to_boxes(places[nuclei], truth.boxes)
        else:  # CoNIC merges nuclei that touch, so several may share a mark
            rows, columns = places[nuclei, ::-1].T
            marks = map_coordinates(truth.instances, [rows - 0.5, columns - 0.5], order=0) - 1
        for nucleus, mark in zip(nuclei, marks, strict=True):
            if mark >= 0 and truth.types[mark]:
                source.fits[nucleus] = likelihood(*truth.types[mark])
                source.draws[nucleus] = "public"
        if name == "nucls" and len(nuclei):
            reread = labelled_nuclei(field.path.stem, places[nuclei], field.mpp, "nucls")
            for nucleus, label in zip(nuclei[reread["nucleus"]], reread["label"], strict=True):
                source.fits[nucleus] = likelihood(label)
    return source


def _unlabelled(name: str, tiles: Tiles, patients: Sequence[str]) -> Source:
    """`patients` has an entry for each tile, or one for them all."""
    count, of_tile = len(tiles.tile), np.broadcast_to(patients, len(tiles.pixels))
    fits = np.ones((count, len(TYPES)), np.float32)
    return Source(name, tiles, fits, np.full(count, "", "U8"), of_tile[tiles.tile])


def _cut_into_tiles(field: Field) -> Iterator[tuple[Floats, Rgb]]:
    """Yield the corners and pixels of tiles whose cores cover a field, which lies on white."""
    image, step = field.image(), MPP / field.mpp
    down, across = (taps(0, math.floor(n / step), step, n) for n in image.shape[:2])
    small = filtered(image[: down.stop, : across.stop], across, down)
    padded = np.pad(small, [(MARGIN_PX, SIDE_PX)] * 2 + [(0, 0)], constant_values=255)
    for top in range(0, small.shape[0], CORE_PX):
        for left in range(0, small.shape[1], CORE_PX):
            corner = (np.array([left, top]) - MARGIN_PX) * step
            yield corner, padded[top : top + SIDE_PX, left : left + SIDE_PX]
