"""Scoring a tissue model on slides and patients that it did not learn from."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from pathotyper.analysis import NO_HOST
from pathotyper.errors import BundleRejected
from pathotyper.geometry import Box
from pathotyper.models.bundles import TissueManifest, open_bundle
from pathotyper.models.bundles.network import Network, load_network
from pathotyper.slides import resample
from pathotyper.stages.segmentation.classes import Segmenter
from pathotyper.stages.segmentation.labels import find_hosts
from pathotyper.stages.segmentation.views import View
from pathotyper.training.public import datasets
from pathotyper.training.public.truth import read_truth
from pathotyper.training.splits import Split
from pathotyper.training.tissue.tiles import WORKING_MPP
from tools.starters.tissue.compose import Composer
from tools.starters.tissue.network import CLASSES, MPP, STEP_PX
from tools.starters.tissue.sources import Tile, list_tiles

_COMPOSED_BATCHES = 16


def evaluate_starter(data: Path, bundle_folder: Path) -> dict[str, float]:
    """The scores of `score_tissue` on the test split."""
    bundle = open_bundle(bundle_folder)
    manifest = bundle.manifest
    if not isinstance(manifest, TissueManifest) or (manifest.classes, manifest.mpp) != (
        CLASSES,
        MPP,
    ):
        raise BundleRejected(
            f"{bundle_folder} is not a tissue model of {', '.join(CLASSES)} at {MPP} µm/px."
        )
    return score_tissue(data, "test", load_network(bundle, "cpu"), manifest)


def score_tissue(
    data: Path, split: Split, network: Network, manifest: TissueManifest
) -> dict[str, float]:
    """Scores on real images and on images composed from them.

    - `nuclei_kept`: the share of labelled nuclei that lie where cells are counted.
    - `real_X_as_Y`: the mean share of a tile of class X that is called Y, before fat is filled.
    - `composed_iou_X`: intersection over union. Its artefacts are synthetic.
    """
    scores = _on_real(list_tiles(data, split), network, manifest)
    scores |= _on_composed(Composer(data, split, torch.device("cpu")), network)
    return {name: round(float(score), 4) for name, score in scores.items()}


def _on_real(tiles: list[Tile], network: Network, manifest: TissueManifest) -> dict[str, float]:
    segmenter, step_um = Segmenter(network.each, manifest), STEP_PX * MPP
    called = defaultdict(list)
    kept = []
    for field, kind in tiles:
        image = resample(field.image(), field.mpp, WORKING_MPP)
        view = View(image, Box(0, 0, *image.shape[1::-1]), WORKING_MPP)
        classes = segmenter.classify(view, view.box)
        counts = np.bincount(classes.ravel(), minlength=len(CLASSES))
        called[CLASSES[kind]].append(counts / counts.sum())
        if field.source in datasets.CREDITS:
            boxes = read_truth(field).boxes
            x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 * field.mpp / step_um).astype(int).T
            kept.append(find_hosts(classes, step_um, manifest)[y, x] != NO_HOST)
    return {"nuclei_kept": np.concatenate(kept).mean()} | {
        f"real_{kind}_as_{name}": share
        for kind, shares in called.items()
        for name, share in zip(CLASSES, np.mean(shares, axis=0), strict=True)
    }


def _on_composed(composer: Composer, network: Network) -> dict[str, float]:
    count = len(CLASSES)
    confusion = np.zeros((count, count))
    torch.manual_seed(0)
    for _ in range(_COMPOSED_BATCHES):
        pixels, shares = composer.batch(32)
        images = (pixels * 255).round().byte().permute(0, 2, 3, 1).numpy()
        called = np.stack([network(image)[0].argmax(axis=0) for image in images])
        share, truth = (part.numpy() for part in shares.max(1))
        np.add.at(confusion, (truth[share > 0.5], called[share > 0.5]), 1)
    both = confusion.diagonal()
    iou = both / (confusion.sum(axis=0) + confusion.sum(axis=1) - both)
    return {f"composed_iou_{name}": score for name, score in zip(CLASSES, iou, strict=True)}
