"""Scoring what `analyze` writes, on labelled fields."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from tqdm import tqdm

from pathotyper.arrays import Floats
from pathotyper.errors import InputRejected
from pathotyper.pipeline.batch import analyze_biopsies
from pathotyper.pipeline.inputs import BiopsyRequest, SlideRequest
from pathotyper.pipeline.protocol import Protocol
from pathotyper.training.datasets import Field
from pathotyper.training.scores import overlap, rasterise
from pathotyper.training.truth import read_truth
from pathotyper.workspace import Biopsy

OUTLINED_SOURCES = ("consep", "monuseg")

_RESAMPLES = 1000


def as_request(field: Field) -> BiopsyRequest:
    slide = SlideRequest(field.path, field.mpp, roi=None)
    return BiopsyRequest(f"{field.source}-{field.path.stem}", Biopsy(), (slide,))


def analysed_cells(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> Iterator[tuple[Field, pd.DataFrame]]:
    """Each field with its `cells.parquet`, in the order given."""
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as out:
        requests = [as_request(field) for field in fields]
        outcomes = analyze_biopsies(requests, protocol, Path(out), workers)
        for outcome in tqdm(outcomes, total=len(fields), unit="field", disable=None):
            if outcome.message is not None:
                raise InputRejected(outcome.message)
        for field, request in zip(fields, requests, strict=True):
            yield field, pd.read_parquet(Path(out, request.name, "cells.parquet"))


def with_interval(statistic: Callable[[Floats], Any], units: Floats) -> dict[str, Any]:
    """A statistic of the rows of `units`, with a 95% bootstrap interval over those rows."""
    draws = np.random.default_rng(0).integers(len(units), size=(_RESAMPLES, len(units)))
    interval = np.nanpercentile([statistic(units[draw]) for draw in draws], [2.5, 97.5])
    return {"value": round(float(statistic(units)), 3), "interval": interval.round(3).tolist()}


def evaluate_outlines(
    fields: Sequence[Field], protocol: Protocol, workers: int | None
) -> dict[str, Any]:
    """For each set, the mean over its fields of PQ and of F1 at an IoU above one half."""
    scores = defaultdict(list)
    for field, cells in analysed_cells(fields, protocol, workers):
        labelled = read_truth(field).instances
        outlines = shapely.from_wkb(cells["outline"].to_numpy())
        result = overlap(rasterise(outlines, labelled.shape), labelled)
        scores[field.source].append((result.panoptic_quality, result.f1))
    return {
        source: {
            "fields": len(pairs),
            "panoptic_quality": with_interval(np.mean, np.array(pairs)[:, 0]),
            "detection_f1": with_interval(np.mean, np.array(pairs)[:, 1]),
        }
        for source, pairs in scores.items()
    }
