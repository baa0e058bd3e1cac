"""Training a tissue model, or a refiner for one of its classes, on a lab's own annotations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from pathotyper.analysis.devices import resolve_device
from pathotyper.analysis.halo import halo_px
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.bundles import (
    Bundle,
    Credit,
    Models,
    RefinerManifest,
    TissueManifest,
    open_bundle,
    write_bundle,
)
from pathotyper.models.bundles.folder import CARD_FILE
from pathotyper.models.bundles.network import Network, load_network
from pathotyper.models.bundles.roles import assign_roles, named_background, spelt_as
from pathotyper.models.bundles.selection import check_refiner
from pathotyper.stages.segmentation.classes import load_segmenter
from pathotyper.training.networks.export import to_onnx
from pathotyper.training.networks.loop import CHECKPOINT_FILE, require_resumable
from pathotyper.training.pairing import Say
from pathotyper.training.tissue.card import card
from pathotyper.training.tissue.dataset import Recipe, TissueDataset, prepare_dataset
from pathotyper.training.tissue.drawings import check_drawings
from pathotyper.training.tissue.examples import AnnotationSources, collect_examples
from pathotyper.training.tissue.glass import find_glass
from pathotyper.training.tissue.legend import Legend, merge_classes
from pathotyper.training.tissue.scoring import Scorer, legend_of, summarise
from pathotyper.training.tissue.tiles import WORKING_MPP

WEIGHTS_FILE = "weights.safetensors"
"""Beside a tissue model, for its refiners to start from. An analysis never reads it."""

_COMPARED_PX = 2**19
_LEAST_AGREEMENT = 0.999
_LICENCE = "that of the slides and annotations"


def train_tissue(
    sources: AnnotationSources,
    recipe: Recipe,
    out: Path,
    say: Say,
    merges: Mapping[str, Sequence[str]] = {},
    background: str | None = None,
    artefacts: Sequence[str] = (),
) -> None:
    """Write the bundle to `out`. An interrupted run goes on from the checkpoint left there."""
    require_resumable(out)
    examples = collect_examples(sources, say)
    drawings = check_drawings(examples, sources, say)
    legend = merge_classes(drawings.classes, merges)
    if not legend.classes:
        raise InputRejected("No annotation has a class. Set their classes, and export them again.")
    named = named_background(legend.classes, background)
    with prepare_dataset(examples, drawings, legend, recipe, {}, say) as dataset:
        background = named if background and named else find_glass(dataset, named, say)
        roles = assign_roles(legend.classes, background, artefacts)
        network, credits = _new_network(recipe, len(roles["classes"]), say)
        manifest = TissueManifest(**_described(dataset, out, credits), **roles)
        added = " (added)" * (background not in legend.classes)
        say(
            f"Tissue: {', '.join(manifest.analysed)}. Not measured: {background}{added}. "
            f"Artefact: {', '.join(manifest.excluded) or 'none'}."
        )
        dataset.train(network, manifest.classes, manifest.classes.index(background), out)
        _finish(dataset, network, manifest, None, out, say)


def train_refiner(
    sources: AnnotationSources,
    recipe: Recipe,
    first_folder: Path,
    splits: str | None,
    out: Path,
    say: Say,
) -> None:
    """Train a model that parts a tissue model's class `splits` into those merged in it.

    It starts from that model's weights, and keeps its preset, pixel size and splits.
    """
    require_resumable(out)
    first = open_bundle(first_folder)
    known = first.manifest
    if not isinstance(known, TissueManifest) or not known.teaching or not known.teaching.merged:
        raise BundleRejected(
            f"{first_folder} has no merged class to split. Make a tissue model with "
            "`pathotyper train tissue --merge NAME=a,b`."
        )
    teaching, merged = known.teaching, list(known.teaching.merged)
    if splits is None and len(merged) > 1:
        raise InputRejected(f"Choose the class with --splits: {', '.join(merged)}.")
    (splits,) = spelt_as([splits or merged[0]], merged, "--splits")
    sources = replace(sources, classes=sources.classes or teaching.drawn_classes)
    examples = collect_examples(sources, say)
    drawings, legend = check_drawings(examples, sources, say), Legend(teaching.merged[splits], {})
    recipe = replace(recipe, preset_name=teaching.preset, mpp=recipe.mpp or known.mpp)
    with prepare_dataset(examples, drawings, legend, recipe, teaching.splits, say) as dataset:
        described = _described(dataset, out, known.training_data)
        manifest = RefinerManifest(**described, classes=legend.classes, splits=splits)
        check_refiner(manifest, known)
        network = recipe.preset.network(len(legend.classes), False)
        _start_from(first_folder / WEIGHTS_FILE, network)
        dataset.train(network, manifest.classes, None, out)
        _finish(dataset, network, manifest, first, out, say)


def _new_network(recipe: Recipe, classes: int, say: Say) -> tuple[nn.Module, tuple[Credit, ...]]:
    torch.manual_seed(0)
    preset = recipe.preset
    try:
        return preset.network(classes, True), (preset.encoder,)
    except OSError:
        say(
            f"{preset.encoder.source} cannot be fetched from huggingface.co, so training starts "
            "from random weights. That takes many more steps and slides to do as well."
        )
        return preset.network(classes, False), ()


def _start_from(weights: Path, network: nn.Module) -> None:
    if not weights.is_file():
        raise BundleRejected(f"{weights} is missing. Copy the whole of that bundle.")
    state = safetensors.torch.load_file(weights)
    body = {name: value for name, value in state.items() if not name.startswith("head.")}
    network.load_state_dict(body, strict=False)


def _described(dataset: TissueDataset, out: Path, credits: tuple[Credit, ...]) -> dict[str, Any]:
    return {
        "name": out.resolve().name,
        "version": "1",
        "mpp": dataset.mpp,
        "windowing": dataset.recipe.preset.windowing,
        "teaching": dataset.teaching,
        "training_data": credits,
        "licence": _LICENCE,
    }


def _finish(
    dataset: TissueDataset,
    network: nn.Module,
    manifest: TissueManifest | RefinerManifest,
    first: Bundle[Any] | None,
    out: Path,
    say: Say,
) -> None:
    """Score the exported model as an analysis runs it. Only then does the bundle appear."""
    model = to_onnx(network, ["scores"], manifest.windowing.stride_px)
    with TemporaryDirectory() as scratch:
        write_bundle(Path(scratch), manifest, model)
        bundle = open_bundle(Path(scratch))
        validation = {"export_agreement": _agreement(dataset, network, load_network(bundle, "cpu"))}
        models = Models({b.manifest.kind: b for b in (first, bundle) if b})
        segmenter, scores = load_segmenter(models, resolve_device("auto"), vote=False), None
        if held_out := dataset.examples("validation"):
            scorer = Scorer(
                dataset.drawings, legend_of(models), halo_px(models, WORKING_MPP, vote=False)
            )
            confusion = sum(scorer.confusions(e, [segmenter.classify])[0] for e in held_out)
            scores = summarise(np.asarray(confusion), segmenter.manifest.classes)
            validation |= {"mean_iou": scores["mean_iou"]}
            validation |= {f"iou_{name}": iou for name, iou in scores["iou"].items()}
    manifest = manifest.model_copy(update={"validation": validation})
    if first is None:
        weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        safetensors.torch.save_file(weights, out / WEIGHTS_FILE)
    (out / CARD_FILE).write_text(card(manifest, dataset, scores), encoding="utf-8")
    write_bundle(out, manifest, model)
    (out / CHECKPOINT_FILE).unlink()
    result = f"Mean IoU {scores['mean_iou']:.2f} on the validation slides" if scores else None
    say(f"Wrote {out}. {result or 'No slide was kept for validation, so it has no score'}.")


def _agreement(dataset: TissueDataset, network: nn.Module, exported: Network) -> float:
    """The share of outputs on which the exported model gives torch's class."""
    side_px = dataset.recipe.preset.windowing.patch_px
    count = math.ceil(_COMPARED_PX / side_px**2)
    shares = []
    for patch in dataset.tiles.patches(count, side_px, 1.0, False, seed=0)[..., :3]:
        with torch.inference_mode():
            scores = network.cpu()(torch.from_numpy(patch).permute(2, 0, 1)[None] / 255)
        shares.append(np.mean(scores[0].argmax(0).numpy() == exported(patch)[0].argmax(axis=0)))
    if (share := float(np.mean(shares))) < _LEAST_AGREEMENT:
        raise BundleRejected(
            f"The exported model gives torch's class on only {share:.1%} of pixels. Update torch "
            "and onnxruntime, and run this command again."
        )
    return round(share, 5)
