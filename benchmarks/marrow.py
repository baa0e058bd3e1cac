"""Score and time the marrow assay, and print Markdown tables.

python benchmarks/marrow.py --data DATA [--model EMBEDDING_BUNDLE] [--only graz|kather|speed]

Make the bundle with `pathotyper models embedding timm/resnet18.a1_in1k --out texture`.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile
from run import COMMAND, watch
from slide import add_data_option

from pathotyper.bundles import open_bundle
from pathotyper.bundles.network import load_network
from pathotyper.cohort.predict.elastic_net import Rows, cross_predict
from pathotyper.segmentation.tiles import embed_tiles
from pathotyper.training.scores import match_to_boxes

GRAZ_MPP = 0.25
"""Not stated with the images: see docs/marrow.md."""
REACH_UM = 4
SHUFFLES = 5
CORE_PX, PITCH_PX = 2000, 2600
"""Cores of 1 mm, at 0.5 µm/px."""


def analyse(out: Path, *arguments: object):
    return watch(COMMAND, "analyze", *arguments, "--assay", "marrow", "--workers", 1, "--out", out)


def score_graz(data: Path, scratch: Path) -> None:
    analyse(scratch / "graz", data / "marrow/graz/images", "--mpp", GRAZ_MPP)
    dots, found, detections = pd.read_csv(data / "marrow/graz/nuclei.csv"), 0, 0
    for image, own in dots.groupby("image"):
        cells = pd.read_parquet(scratch / "graz" / image / "cells.parquet")[["x", "y"]].to_numpy()
        xy, reach_px = own[["x", "y"]].to_numpy() + 0.5, REACH_UM / GRAZ_MPP
        found += (match_to_boxes(cells, np.hstack([xy - reach_px, xy + reach_px])) >= 0).sum()
        detections += len(cells)
    print("| Graz dots | Found | Detections per dot |\n| --- | --- | --- |")
    print(f"| {len(dots):,} | {found / len(dots):.1%} | {detections / len(dots):.2f} |\n")


def score_kather(data: Path, bundle: Path) -> None:
    """The tiles are at 0.495 µm/px, and smaller than the assay's, so each is embedded whole."""
    paths = sorted(data.glob("tissue/kather-2016/*/*.png"))
    tiles = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths)
    vectors = np.array(embed_tiles(load_network(open_bundle(bundle), "cpu"), tiles))
    classes, names = pd.Series([path.parent.name for path in paths]).factorize()
    slides = pd.Series([re.search(r"HE-(\d+)", path.name)[1] for path in paths]).factorize()[0]

    def hits(labels: np.ndarray) -> np.ndarray:
        rows = Rows(labels, np.arange(len(paths)), slides)
        return cross_predict(vectors, rows).scores.argmax(axis=1) == labels

    right = hits(classes)
    shuffled = [hits(np.random.default_rng(s).permutation(classes)).mean() for s in range(SHUFFLES)]
    print(
        "| Kather tiles | Accuracy on unseen slides | With shuffled labels |\n" + "| --- " * 3 + "|"
    )
    print(f"| {len(paths)} | {right.mean():.3f} | {np.mean(shuffled):.3f} |\n")
    print(*(f"{n} {right[classes == i].sum()}/{(classes == i).sum()}" for i, n in enumerate(names)))


def build_array(path: Path, data: Path, rows: int, columns: int) -> None:
    """Each core is one Graz field, mirrored to fill it."""
    fields = sorted(data.glob("marrow/graz/images/*.jpg"))
    scan = np.full((rows * PITCH_PX, columns * PITCH_PX, 3), 242, np.uint8)
    disc = np.hypot(*(np.indices((CORE_PX, CORE_PX)) - CORE_PX / 2)) < CORE_PX / 2
    for number, (row, column) in enumerate(np.ndindex(rows, columns)):
        field = cv2.imread(str(fields[number % len(fields)]), cv2.IMREAD_REDUCED_COLOR_2)[..., ::-1]
        more = (0, CORE_PX - len(field))
        top, left = (place * PITCH_PX + (PITCH_PX - CORE_PX) // 2 for place in (row, column))
        core = np.pad(field, (more, more, (0, 0)), mode="symmetric")
        scan[top : top + CORE_PX, left : left + CORE_PX][disc] = core[disc]
    tifffile.imwrite(path, scan, tile=(512, 512), compression="jpeg")


def time_assay(data: Path, bundle: Path | None, scratch: Path) -> None:
    build_array(array := scratch / "array.tif", data, 2, 3)
    field = min(data.glob("marrow/graz/images/*.jpg"))
    print("\n| Input | Embedding | mm² | Cores | Cells | CPU s | Peak GB |\n" + "| --- " * 7 + "|")
    for name, slide, mpp in (("A field", field, GRAZ_MPP), ("An array", array, 0.5)):
        for model in dict.fromkeys([None, bundle]):
            out = Path(tempfile.mkdtemp(dir=scratch))
            cost = analyse(out, slide, "--mpp", mpp, *(["--model", model] if model else []))
            found = json.loads(next(out.glob("*/report.json")).read_bytes())["marrow"]
            print(
                f"| {name} | {'yes' if model else 'no'} | {found['area_mm2']:.2f} "
                f"| {len(found['cores'])} | {found['nuclei']:,} | {cost.cpu_s:.1f} "
                f"| {cost.peak_gb:.2f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--model", type=Path, help="An embedding bundle.")
    parser.add_argument("--only", choices=["graz", "kather", "speed"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.only in (None, "graz"):
            score_graz(given.data, Path(scratch))
        if given.only in (None, "kather") and given.model:
            score_kather(given.data, given.model)
        if given.only in (None, "speed"):
            time_assay(given.data, given.model, Path(scratch))


if __name__ == "__main__":
    main()
