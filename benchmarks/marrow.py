"""Score the marrow assay, and print Markdown tables.

    python -m benchmarks.marrow --data DATA [--model EMBEDDING_BUNDLE]

Make the bundle with `pathotyper models embedding timm/resnet18.a1_in1k --out texture`.
"""

import argparse
import re
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.fields import add_data_option
from benchmarks.timing import COMMAND, command_cost
from pathotyper.cohort.predict.elastic_net import Rows, cross_predict
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.network import load_network
from pathotyper.stages.segmentation.tiles import embed_tiles
from pathotyper.training.metrics.scores import match_to_boxes

GRAZ_MPP = 0.25
"""Not stated with the images: see docs/marrow.md."""
REACH_UM = 4
SHUFFLES = 5


def score_graz(data: Path, scratch: Path) -> None:
    options = "--mpp", GRAZ_MPP, "--assay", "marrow", "--out", scratch / "graz"
    command_cost(COMMAND, "analyze", data / "marrow/graz/images", *options)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--model", type=Path, help="An embedding bundle.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        score_graz(given.data, Path(scratch))
    if given.model:
        score_kather(given.data, given.model)


if __name__ == "__main__":
    main()
