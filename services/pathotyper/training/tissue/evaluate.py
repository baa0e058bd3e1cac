"""Scoring a tissue model on annotated slides that it did not learn from."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pathotyper.analysis.devices import resolve_device
from pathotyper.analysis.halo import halo_px
from pathotyper.analysis.inputs import slide_stem
from pathotyper.core.arrays import Ints
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Models
from pathotyper.models.bundles.folder import require_unused
from pathotyper.stages.segmentation.classes import load_segmenter
from pathotyper.training.pairing import Say
from pathotyper.training.splits import Split
from pathotyper.training.tissue.baseline import MARGIN_PX, SuperpixelForest
from pathotyper.training.tissue.drawings import UNANNOTATED, check_drawings
from pathotyper.training.tissue.examples import AnnotatedSlide, AnnotationSources, collect_examples
from pathotyper.training.tissue.overlay import Overlay
from pathotyper.training.tissue.scoring import Method, Scorer, legend_of, summarise
from pathotyper.training.tissue.splits import stated_splits
from pathotyper.training.tissue.tiles import WORKING_MPP

_BASELINE_BLOCKS = 400
"""About the most that the baseline learns from: 100 mm², or 260,000 superpixels."""


def evaluate_tissue(
    sources: AnnotationSources, models: Models, split: Split, vote: bool, out: Path | None, say: Say
) -> dict[str, Any]:
    """Score the network and the baseline over all slides, by slide and by batch.

    `out` gets them too, and an overlay of each slide.
    """
    if out:
        require_unused(out)
    manifest, legend = models.tissue.manifest, legend_of(models)
    known = manifest.teaching.drawn_classes if manifest.teaching else manifest.classes
    if sources.masks and not sources.classes:
        sources = replace(sources, classes=known)
    examples = collect_examples(sources, say)
    drawings = check_drawings(examples, sources, say)
    codes = dict(zip(drawings.classes, legend.codes(drawings.classes).tolist(), strict=False))
    if foreign := [name for name, code in codes.items() if code == UNANNOTATED]:
        say(f"The model lacks these classes, so they are not scored: {', '.join(foreign)}.")
    scored, taught = _divide(examples, models, split, say)

    scorer = Scorer(drawings, legend, max(MARGIN_PX, halo_px(models, WORKING_MPP, vote)))
    methods: dict[str, Method] = {
        "network": load_segmenter(models, resolve_device("auto"), vote).classify
    }
    if taught:
        most = math.ceil(_BASELINE_BLOCKS / len(taught))
        slides = tqdm(taught, "baseline", unit="slide", mininterval=2, leave=False)
        methods["baseline"] = SuperpixelForest(
            b for e in slides for b in scorer.blocks(e, most)
        ).classify
    else:
        say("None of these slides is for training, so the baseline has nothing to learn from.")

    confusions: dict[AnnotatedSlide, Ints] = {}
    for example in tqdm(scored, unit="slide", mininterval=2, leave=False):
        with example.scene() as scene:
            overlay = Overlay(scene.extent.box_at(WORKING_MPP), manifest, list(methods))
        if (own := scorer.confusions(example, list(methods.values()), overlay.add)).any():
            confusions[example] = own
            if out:
                out.mkdir(parents=True, exist_ok=True)
                overlay.save(out / f"{slide_stem(example.slide)}.png")
    if not confusions:
        raise InputRejected(f"No pixel is annotated as any of: {', '.join(legend.classes)}.")
    scores = {
        name: _grouped({e: own[number] for e, own in confusions.items()}, legend.classes)
        for number, name in enumerate(methods)
    }
    if out:
        (out / "scores.json").write_text(json.dumps(scores, indent=2) + "\n")
    return scores


def _divide(
    examples: Sequence[AnnotatedSlide], models: Models, split: Split, say: Say
) -> tuple[list[AnnotatedSlide], list[AnnotatedSlide]]:
    """The slides to score, and those for training. A slide of a new specimen is for test."""
    earlier: dict[str, Split] = {}
    for bundle in models.by_kind.values():
        if teaching := bundle.manifest.teaching:
            earlier |= {sha: s for sha, s in teaching.splits.items() if earlier.get(sha) != "train"}
    stated = stated_splits(examples, earlier)
    by_split = defaultdict(list)
    for example in examples:
        by_split[stated.get(example.specimen, "test")].append(example)
    if split == "test" and not by_split[split] and by_split["validation"]:
        say("There are no test slides, so the validation slides are scored.")
        split = "validation"
    if not by_split[split]:
        raise InputRejected(
            f"None of these slides is for {split}, and {len(by_split['train'])} are for training. "
            "A slide in both splits would flatter the model. Annotate others."
        )
    say(f"Slides to score, of the {split} split: {len(by_split[split])}.")
    return by_split[split], by_split["train"]


def _grouped(confusions: Mapping[AnnotatedSlide, Ints], classes: Sequence[str]) -> dict[str, Any]:
    batches = defaultdict(list)
    for example, confusion in confusions.items():
        if example.batch:
            batches[example.batch].append(confusion)
    return {
        **summarise(np.sum(list(confusions.values()), axis=0), classes),
        "by_batch": {
            name: summarise(np.sum(own, axis=0), classes) for name, own in batches.items()
        },
        "by_slide": {slide_stem(e.slide): summarise(own, classes) for e, own in confusions.items()},
    }
