"""How well nuclei tell a wrong pixel size, on sources that the weights were not fitted to.

    python -m benchmarks.scale --data DATA --atlas ATLAS [--write]

Each source is read at its true size, at half and at twice that, both as it is and as another
laboratory might make it. `--write` renews the weights of `pathotyper.analysis.scale`.
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from sklearn.linear_model import Ridge

from pathotyper.analysis.scale import WEIGHTS_FILE, NuclearScale
from pathotyper.core.arrays import Floats, Rgb
from pathotyper.geometry import Box
from pathotyper.slides import resample
from pathotyper.stages.likely_size import sample_nuclei
from tools.starters.atlas import LABELS, Pyramid, list_cases, open_pyramid

MPP, SIDE_PX, FOLDS, BAG = 0.5, 256, 8, 60
SQUARES = {-1: 12, 0: 8, 1: 4}
"""By the doublings from the assumed pixel size to the true one."""
PUBLIC = {
    "nucls": (0.25, "*", lambda name: name[5:7]),
    "consep": (0.25, "train*", str),
    "monuseg": (0.25, "*", str),
    "conic": (0.5, "*", lambda name: name.partition("_")[0]),
    "nuinsseg": (0.25, "human*", lambda name: name.rpartition("_")[0]),
}
"""Each set's pixel size, its files, and the hospital, field or organ that makes one source."""
VARIANTS: list[Callable[[Rgb], Rgb]] = [
    lambda image: cv2.GaussianBlur(image, (0, 0), 1),
    lambda image: cv2.addWeighted(image, 1.7, cv2.GaussianBlur(image, (0, 0), 1), -0.7, 0),
    lambda image: (255 * (image / 255) ** 0.6).astype(np.uint8),
    lambda image: (255 * (image / 255) ** 1.5).astype(np.uint8),
    lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 1),
]

Reader = Callable[[int], list[Rgb]]


class Sample(NamedTuple):
    source: int
    kind: str
    doublings: int
    areas_um2: Floats
    activations: Floats


def atlas_sources(atlas: Path) -> Iterator[tuple[str, Reader]]:
    with (LABELS / "cases.csv").open(encoding="utf-8") as table:
        stated = {row["case"] for row in csv.DictReader(table) if row["mpp_is"] == "stated"}
    for case in (case for case in list_cases() if case.name in stated):
        with open_pyramid(atlas, case) as pyramid:
            overview = pyramid.read(case.box.coarsened(64), 6)
            stained = cv2.blur((np.ptp(overview, axis=2) > 12).astype(np.float32), (5, 5))
            places = np.random.default_rng(0).permutation(np.argwhere(stained > 0.6))[:12, ::-1]
            yield "atlas", partial(atlas_squares, pyramid, (places * 64 + case.box[:2]).tolist())


def atlas_squares(pyramid: Pyramid, places: list[list[int]], doublings: int) -> list[Rgb]:
    mpp = MPP * 2**doublings
    return [pyramid.read_square(x, y, SIDE_PX, mpp) for x, y in places[: SQUARES[doublings]]]


def public_sources(data: Path) -> Iterator[tuple[str, Reader]]:
    for name, (mpp, pattern, source_of) in PUBLIC.items():
        groups = defaultdict(list)
        for path in sorted((data / "nuclei" / name / "images").glob(pattern)):
            groups[source_of(path.stem)].append(path)
        for paths in groups.values():
            some = paths[:: 1 + len(paths) // 16]
            images = [np.asarray(Image.open(path).convert("RGB")) for path in some]
            yield "fields", partial(field_squares, images, mpp)


def field_squares(images: list[Rgb], mpp: float, doublings: int) -> list[Rgb]:
    squares = []
    for image in (resample(each, mpp, MPP * 2**doublings) for each in images):
        whole = Box(0, 0, image.shape[1] // 16 * 16, image.shape[0] // 16 * 16)
        for top in range(0, whole.bottom - 48, SIDE_PX):
            for left in range(0, whole.right - 48, SIDE_PX):
                box = Box(left, top, left + SIDE_PX, top + SIDE_PX).clipped_to(whole)
                squares.append(np.ascontiguousarray(image[box.slices_in(whole)]))
    order = np.random.default_rng(0).permutation(len(squares))
    enough = np.cumsum([squares[i].size for i in order]) <= SQUARES[doublings] * SIDE_PX**2 * 3
    return [squares[i] for i in order[enough]]


def collect(data: Path, atlas: Path) -> Iterator[Sample]:
    sources = (each for group in (atlas_sources(atlas), public_sources(data)) for each in group)
    for number, (kind, read) in enumerate(sources):
        for doublings in SQUARES:
            squares, vary = read(doublings), VARIANTS[number % len(VARIANTS)]
            for suffix, shown in (("", squares), (", varied", [*map(vary, squares)])):
                if len((nuclei := sample_nuclei(shown))[0]) >= BAG:
                    yield Sample(number, kind + suffix, doublings, *nuclei)


def fit(samples: list[Sample]) -> Floats:
    """Return the intercept and weights, fitted to the means of neighbouring nuclei."""
    bags = np.array(
        [
            each.activations[start : start + BAG].mean(axis=0)
            for each in samples
            for start in np.linspace(0, len(each.activations) - BAG, 8, dtype=int)
        ]
    )
    truth = np.repeat([each.doublings for each in samples], 8)
    spread = np.concatenate([each.activations for each in samples]).std(axis=0) + 1e-6
    weights = Ridge(3).fit(bags / spread, truth).coef_ / spread
    # A regression draws its answers towards the middle, which this undoes.
    slope, offset = np.polyfit(truth, bags @ weights, 1)
    return np.append(-offset, weights) / slope


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--atlas", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    samples = list(collect(given.data, given.atlas))
    folds = [fit([s for s in samples if s.source % FOLDS != fold]) for fold in range(FOLDS)]
    scales = defaultdict(list)
    for each in samples:
        weights = folds[each.source % FOLDS]
        scale = NuclearScale.of(each.areas_um2, weights[0] + each.activations @ weights[1:])
        scales[each.kind, each.doublings].append(scale)
    for (kind, doublings), found in sorted(scales.items()):
        stopped, usual = sum(s.is_wrong for s in found), sum(s.is_usual for s in found)
        low, high = np.min(found, axis=0), np.max(found, axis=0)
        print(
            f"{kind}, given {2.0**-doublings:g} times the true size: {len(found)} sources, "
            f"{stopped} stopped, {len(found) - stopped - usual} flagged; "
            f"{low[0]:.0f} to {high[0]:.0f} µm², {low[1]:.2f} to {high[1]:.2f} doublings"
        )
    if given.write:
        WEIGHTS_FILE.write_text(json.dumps([float(f"{w:.6g}") for w in fit(samples)]) + "\n")


if __name__ == "__main__":
    main()
