"""Make the annotated slides of docs/tissue.md from Kather's colorectal tiles.

Each image is a mosaic of the tiles of one source slide. Its regions have irregular borders and
random classes, so nothing can be learnt from position. Writes `slides/`, `annotations/` (QuPath's
GeoJSON), `masks/` (the same regions) and `slides.csv`.
"""

import argparse
import csv
import json
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

from pathotyper.stages.segmentation.tracing import trace

MPP = 0.495
FOLDERS = {
    "glass": "empty",
    "fat": "adipose",
    "stroma": "stroma",
    "lymphoid": "lympho",
    "tumour": "tumor",
    "mucosa": "mucosa",
}
"""Left out are `complex`, a mixture of these, and `debris`, which holds blood, mucus and more."""
SPLITS = {
    "validation": ("HE-07", "HE-08"),
    "test": ("HE-04", "HE-05", "HE-10"),
    "train": ("HE-01", "HE-02", "HE-03", "HE-06", "HE-09", "NCT"),
}
NCT = {"fat": "ADI", "stroma": "[SM][TU][RS]", "lymphoid": "LYM", "tumour": "TUM", "mucosa": "NORM"}
"""The tiles of Kather's later set name no slide, and count as one. The earlier set's stroma
includes muscle."""
GLASS = {
    "train": "kather-2016/empty/*HE-06*",
    "validation": "gtex-adipose/empty/*",
    "test": "kather-2016/empty/*HE-10*",
}
"""Only two source slides have empty tiles, so the slides of a split share their glass."""
REGION_PX = 256


def find_tiles(folder: Path, source: str, split: str) -> dict[str, list[Path]]:
    if source == "NCT":
        patterns = {name: f"kather-2018/{prefix}-*" for name, prefix in NCT.items()}
    else:
        patterns = {name: f"kather-2016/{own}/*{source}*" for name, own in FOLDERS.items()}
    patterns["glass"] = GLASS[split]
    return {name: sorted(folder.glob(pattern)) for name, pattern in patterns.items()}


def regions(side: int, rng: np.random.Generator) -> np.ndarray:
    """The number of the region at each pixel: Voronoi cells, with their borders bent."""
    seeds = rng.uniform(0, side, (round((side / REGION_PX) ** 2), 2))
    places = np.mgrid[:side, :side].astype(np.float32)
    for axis in places:
        for wavelength_px, height_px in ((200, 25), (50, 6)):
            knots = rng.normal(0, height_px, (side // wavelength_px + 2,) * 2)
            axis += cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    return np.argmin([np.hypot(places[0] - y, places[1] - x) for y, x in seeds], axis=0)


def texture(path: Path, side: int, rng: np.random.Generator) -> np.ndarray:
    """A tile, turned, shifted and mirrored until it fills the image."""
    tile = np.rot90(np.asarray(Image.open(path).convert("RGB")), rng.integers(4))
    top, left = rng.integers(side, size=2)
    filled = np.pad(tile, [(top, side), (left, side), (0, 0)], mode="symmetric")
    return filled[:side, :side]


def mosaic(
    tiles: dict[str, list[Path]], side: int, rare: str | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    numbers = regions(side, rng)
    image, mask = np.zeros((side, side, 3), np.uint8), np.zeros((side, side), np.uint8)

    def paint(where: np.ndarray, name: str) -> None:
        image[where] = texture(rng.choice(tiles[name]), side, rng)[where]
        mask[where] = list(FOLDERS).index(name)

    common = rng.permutation([name for name in tiles if tiles[name] and name != rare])
    for number in range(numbers.max() + 1):
        paint(numbers == number, common[number % len(common)])
    if rare and tiles.get(rare):
        centre, axes = rng.integers(80, side - 80, 2).tolist(), rng.integers(45, 80, 2).tolist()
        island = cv2.ellipse(np.zeros_like(mask), centre, axes, rng.uniform(0, 180), 0, 360, 1, -1)
        paint(island > 0, rare)
    return image, mask


def as_geojson(mask: np.ndarray) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(polygon),
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for value, name in enumerate(FOLDERS)
        for polygon in trace(mask == value, (0, 0), 1).polygons
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def write_example(data: Path, out: Path, levels: int, side: int, rare: str | None) -> None:
    rng = np.random.default_rng(0)
    for folder in ("slides", "annotations", "masks"):
        (out / folder).mkdir(parents=True)
    rows = [("slide", "biopsy", "batch", "split", "mpp")]
    for split, sources in SPLITS.items():
        for source in sources:
            tiles = find_tiles(data / "tissue", source, split)
            for level in range(1, levels + 1):
                name = f"{source}-{level}"
                image, mask = mosaic(tiles, side, rare, rng)
                Image.fromarray(image).save(out / "slides" / f"{name}.png", compress_level=1)
                Image.fromarray(mask).save(out / "masks" / f"{name}.png")
                (out / "annotations" / f"{name}.geojson").write_text(as_geojson(mask))
                batch = "A" if source <= "HE-04" else "B"
                rows.append((f"slides/{name}.png", source, batch, split, str(MPP)))
    with (out / "slides.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="laid out as docs/models.md says")
    parser.add_argument("out", type=Path)
    parser.add_argument("--levels", type=int, default=4, help="images of each source slide")
    parser.add_argument("--side", type=int, default=1024, help="of an image, in pixels")
    parser.add_argument("--rare", choices=list(FOLDERS), help="give this class small islands only")
    write_example(**vars(parser.parse_args()))
