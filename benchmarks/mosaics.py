"""The calls on 45 mosaics of real tissue that are built as the three pathotypes.

    python -m benchmarks.mosaics --out FOLDER

No pathologist has read them: a mosaic's pathotype is that of its recipe.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from benchmarks.fields import add_data_option, read_field

MPP = 0.5
TILE_PX = 150
SIDE_PX = 9 * TILE_PX
SEEDS = 5
GLASS = 244
PATCH_PX = 30
"""A patch of scattered infiltrate holds about four lymphocytes."""

SOURCES = {
    "synovium": ["synovium/example_image.jpg"],
    "macrophages": ["atlas/plasma-poor/cholesterolpolyp-*", "atlas/plasma-poor/fat-necrosis-*"],
    **{name: [f"tissue/kather-2016/{name}/*"] for name in ("stroma", "complex", "lympho")},
    "fat": ["tissue/kather-2016/adipose/*"],
}


class Recipe(NamedTuple):
    pathotype: str
    sources: tuple[str, ...]
    """Each tile is from one of these, at random."""
    scattered: float = 0
    """The share of the area that small patches of lymphocytes take."""
    nodules_um: tuple[float, float] = (0, 0)
    """The radius of a lymphoid nodule in each of the two pieces. A cell takes about 8 µm of it."""


RECIPES = {
    "quiet-synovium": Recipe("pauci_immune", ("synovium",)),
    "stroma": Recipe("pauci_immune", ("stroma",)),
    "stroma-and-fat": Recipe("pauci_immune", ("stroma", "stroma", "fat")),
    "inflamed-stroma": Recipe("diffuse", ("complex",)),
    "scattered-lymphocytes": Recipe("diffuse", ("stroma",), scattered=0.25),
    "macrophages": Recipe("diffuse", ("macrophages",)),
    "grade-3-in-stroma": Recipe("lymphoid", ("stroma",), nodules_um=(220, 0)),
    "grade-2-in-infiltrate": Recipe("lymphoid", ("complex",), nodules_um=(115, 0)),
    "two-grade-1-in-synovium": Recipe("lymphoid", ("synovium",), nodules_um=(65, 65)),
}


def tiled(data: Path, sources: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    """Return a square of tiles, each cut from a random field and turned at random."""
    fields = [
        [read_field(path) for pattern in SOURCES[name] for path in sorted(data.glob(pattern))]
        for name in sources
    ]

    def tile() -> np.ndarray:
        source = fields[rng.integers(len(fields))]
        field = source[rng.integers(len(source))]
        top, left = rng.integers(np.subtract(field.shape[:2], TILE_PX - 1))
        return np.rot90(field[top : top + TILE_PX, left : left + TILE_PX], rng.integers(4))

    across = range(SIDE_PX // TILE_PX)
    return np.vstack([np.hstack([tile() for _ in across]) for _ in across])


def build_mosaic(data: Path, recipe: Recipe, seed: int) -> np.ndarray:
    """Return two square pieces of tissue on glass, in RGB."""
    rng, pieces = np.random.default_rng(seed), []
    y, x = np.ogrid[:SIDE_PX, :SIDE_PX]
    for radius_px in np.divide(recipe.nodules_um, MPP):
        patches = rng.random((SIDE_PX // PATCH_PX,) * 2) < recipe.scattered
        centre = rng.uniform(radius_px + TILE_PX, SIDE_PX - radius_px - TILE_PX, 2)
        nodule = np.hypot(x - centre[0], y - centre[1]) < radius_px
        lymphoid = (nodule | patches[y // PATCH_PX, x // PATCH_PX])[..., None]
        piece = np.where(lymphoid, tiled(data, ["lympho"], rng), tiled(data, recipe.sources, rng))
        pieces.append(np.pad(piece, ((100, 100), (150, 150), (0, 0)), constant_values=GLASS))
    return np.hstack(pieces)


def tiled_synovium(data: Path) -> np.ndarray:
    """Return the public field of quiet synovium, twice in each direction."""
    return np.tile(read_field(data / SOURCES["synovium"][0]), (2, 2, 1))


def _images(data: Path) -> Iterator[tuple[str, np.ndarray]]:
    yield "field", tiled_synovium(data)
    for number, (name, recipe) in enumerate(RECIPES.items()):
        for seed in range(number * SEEDS, (number + 1) * SEEDS):
            yield f"{name}.{seed}", build_mosaic(data, recipe, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--out", type=Path, required=True, help="for the mosaics and their reports")
    options = parser.parse_args()
    slides, results = options.out / "slides", options.out / "results"
    slides.mkdir(parents=True, exist_ok=True)
    for name, image in _images(options.data):
        cv2.imwrite(str(slides / f"{name}.png"), image[..., ::-1])
    command = [Path(sys.executable).with_name("pathotyper"), "analyze", slides, "--out", results]
    subprocess.run([*command, "--mpp", str(MPP)], check=True, stdout=subprocess.DEVNULL)

    table = pd.read_csv(results / "summary.csv")
    print("| Mosaic | Built as | Rule right | Result right | Infiltrate | Cellularity |")
    print("| --- " * 6 + "|")
    for name, rows in table.groupby(table["biopsy"].str.partition(".")[0]):
        built = RECIPES["quiet-synovium" if name == "field" else name].pathotype
        right = (rows[["aggregates_call", "pathotype"]] == built).sum()
        densities = rows["infiltrate_per_mm2"], rows["cellularity_per_mm2"]
        cells = [f"{count} of {len(rows)}" for count in right]
        cells += [f"{values.min():,.0f}–{values.max():,.0f}" for values in densities]
        print(f"| {name} | {built} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
