"""From a cell's features to its calibrated probabilities and its type."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xgboost

from pathotyper.analysis.cells import Context, Measures, Types
from pathotyper.core.arrays import Floats
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import Bundle, CellsManifest


def feature_columns(activations: Floats, measures: Measures, context: Context) -> Measures:
    """Return everything that a classifier may be given, in one table."""
    names = tuple(f"activation_{index}" for index in range(activations.shape[1]))
    values = np.hstack([activations, measures.values, context.values], dtype=np.float32)
    return Measures(names + measures.names + context.names, values)


def select(features: Measures, names: Sequence[str]) -> Floats:
    position = {name: index for index, name in enumerate(features.names)}
    if missing := [name for name in names if name not in position]:
        raise BundleRejected(f"The cell classifier reads an unknown feature, {missing[0]}.")
    return features.values[:, [position[name] for name in names]]


def margins(booster: xgboost.Booster, features: Measures) -> Floats:
    """Return the trees' (n, k) raw scores."""
    values = select(features, booster.feature_names or ())
    return np.asarray(booster.inplace_predict(values, predict_type="margin"))


def call_types(scores: Floats, temperature: float) -> Types:
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    probabilities = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
    return Types(probabilities, probabilities.argmax(axis=1).astype(np.uint8))


def classify(bundle: Bundle[CellsManifest], features: Measures) -> Types:
    manifest = bundle.manifest
    scores = np.empty((0, len(manifest.classes)), dtype=np.float32)
    if len(features.values):
        scores = margins(_booster(bundle.model_path, manifest.sha256), features)
    if scores.shape[1:] != (len(manifest.classes),):
        raise BundleRejected("The cell classifier scores other classes than its manifest lists.")
    return call_types(scores, manifest.temperature)


@functools.lru_cache(maxsize=4)
def _booster(model: Path, sha256: str) -> xgboost.Booster:
    try:
        booster = xgboost.Booster({"nthread": 1}, model_file=model)
    except (xgboost.core.XGBoostError, UnicodeDecodeError):  # its message may quote the file
        raise BundleRejected("XGBoost cannot read the cell classifier. Train it again.") from None
    if len(booster.feature_names or ()) != booster.num_features():
        raise BundleRejected("The cell classifier does not name its features. Train it again.")
    return booster
