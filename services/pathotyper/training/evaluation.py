"""Scoring what `analyze` writes, on labelled fields."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from tqdm import tqdm

from pathotyper.analysis import Biopsy
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.protocol import Protocol, choose_protocol
from pathotyper.errors import InputRejected
from pathotyper.local.batch import analyze_biopsies
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import open_bundle
from pathotyper.training.metrics.intervals import with_interval
from pathotyper.training.metrics.scores import intersections, rasterise
from pathotyper.training.public.datasets import Field, list_fields, list_fluorescent_fields
from pathotyper.training.public.truth import read_truth
from pathotyper.training.splits import Split

_OUTLINED_SOURCES = ("consep", "monuseg")


def as_request(field: Field) -> BiopsyRequest:
    slide = SlideRequest(field.path, field.mpp, roi=None)
    return BiopsyRequest(f"{field.source}-{field.path.stem}", Biopsy(), (slide,))


def outlining_protocol(assay: str, models: Sequence[Path], panel: Path | None = None) -> Protocol:
    """Return the assay's protocol, less a starter classifier that the nucleus model cannot fit."""
    recipe, kinds = load_assay(assay), {open_bundle(folder).manifest.kind for folder in models}
    if "nuclei" not in recipe.models:
        raise InputRejected(f"{recipe.name} uses no nuclei model.")
    if "nuclei" in kinds and "cells" in recipe.models.keys() - kinds:
        used = {kind: name for kind, name in recipe.models.items() if kind != "cells"}
        steps = tuple(step for step in recipe.steps if step != Step.CONTEXT)
        recipe = recipe.model_copy(update={"models": used, "steps": steps, "readouts": ()})
    return choose_protocol(recipe, models, panel=panel)


def analysed_tables(
    requests: Sequence[BiopsyRequest], protocol: Protocol, workers: int | None
) -> Iterator[pd.DataFrame]:
    """Analyse the biopsies, and yield each one's `cells.parquet` in the order given."""
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as out:
        outcomes = analyze_biopsies(requests, protocol, Path(out), workers)
        for outcome in tqdm(outcomes, total=len(requests), unit="image", disable=None):
            if outcome.message is not None:
                raise InputRejected(outcome.message)
        for request in requests:
            yield pd.read_parquet(Path(out, request.name, "cells.parquet"))


def analysed_cells(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> Iterator[tuple[Field, pd.DataFrame]]:
    requests = [as_request(field) for field in fields]
    return zip(fields, analysed_tables(requests, protocol, workers), strict=True)


def evaluate_outlines(
    data: Path, split: Split, protocol: Protocol, workers: int | None
) -> dict[str, Any]:
    """Return each public set's mean PQ, and mean F1 at an IoU above one half, over its fields."""
    if protocol.assay.image_kind.has_markers:
        fields = list_fluorescent_fields(data, split)
    else:
        fields = list_fields(data, split, sources=_OUTLINED_SOURCES)
    scores = defaultdict(list)
    for field, cells in analysed_cells(fields, protocol, workers):
        labelled = read_truth(field).instances
        outlines = shapely.from_wkb(cells["outline"].to_numpy())
        result = intersections(rasterise(outlines, labelled.shape), labelled).overlap()
        scores[field.source].append((result.panoptic_quality, result.f1))
    return {
        source: {
            "fields": len(pairs),
            "panoptic_quality": with_interval(np.mean, np.array(pairs)[:, 0]),
            "detection_f1": with_interval(np.mean, np.array(pairs)[:, 1]),
        }
        for source, pairs in scores.items()
    }
