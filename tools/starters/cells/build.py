"""From the labels to two bundles: the nucleus starter with its cell network, and the classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
import xgboost
from scipy.special import softmax

from pathotyper.analysis.cells import Measures
from pathotyper.analysis.evidence import soft_counts
from pathotyper.core.arrays import Bytes, Floats
from pathotyper.features import MEASURE_NAMES
from pathotyper.models.bundles import (
    Bundle,
    NucleiManifest,
    ShareCurve,
    select_models,
    write_bundle,
)
from pathotyper.models.bundles.folder import require_unused
from pathotyper.models.bundles.manifest import INT8_FILE
from pathotyper.models.bundles.network import load_cell_network, load_network
from pathotyper.stages.classification.classifier import call_types, margins
from pathotyper.stages.nuclei.appearance import describe_appearance
from pathotyper.training.cells.calibration import f1_scores, fit_temperature
from pathotyper.training.cells.manifest import (
    Origin,
    cells_manifest,
    count_confusion,
)
from pathotyper.training.cells.share_curve import fit_share_curve
from pathotyper.training.cells.trees import LabelledCells, Tuning, fit_trees
from pathotyper.training.networks.export import export
from pathotyper.training.networks.loop import CHECKPOINT_FILE
from pathotyper.training.public.cell_labels import CLASSES
from pathotyper.training.public.datasets import CREDITS, LICENCE
from tools.starters.atlas import CREDIT
from tools.starters.cells.dataset import Folders, Source, atlas_sources
from tools.starters.cells.labels import CLASS_OF_TYPE, TYPES, classes_of, measured_share
from tools.starters.cells.network import CellNetwork
from tools.starters.cells.train_network import (
    BATCH,
    PUBLIC_SETS,
    Batches,
    train_network,
    training_sources,
)
from tools.starters.quantisation import to_int8

_VERSION = "2"
_NETWORK_EMPHASIS, _TREE_EMPHASIS = 1.5, 1.2
_CALL_WEIGHTS = (1.0, 0.5, 1.0, 1.0)
"""Only sure plasma cells enter the soft count. Validation cases kept closest to the curve so."""
_MIMIC = "lung-squamous-cell-carcinoma"
"""Left out of the curve. Its tumour cells pass for plasma cells, and a joint has no carcinoma."""
_TREE_CELLS = 60_000
_TREES = Tuning({"max_depth": 3, "min_child_weight": 30, "learning_rate": 0.25}, rounds=30)
_SHAPE = ("area_um2", "aspect_ratio", "solidity")
"""The trees read no measure of stain, since those follow the laboratory."""
_DETECTION_RECALL = 0.943
"""The nucleus starter's, for lymphoid cells in NuCLS's and CoNIC's test splits."""

Describe = Callable[[Bytes, Floats], Measures]


def train_cells(folders: Folders, out: Path, steps: int, nuclei: Sequence[Path]) -> None:
    """Write `out`/nuclei and `out`/cells. Only the training and validation splits are read."""
    require_unused(out, CHECKPOINT_FILE, f"{CHECKPOINT_FILE}.partial")
    sources = training_sources(folders)
    network = train_network(Batches(sources, _NETWORK_EMPHASIS), steps, out / CHECKPOINT_FILE)
    write_bundles(network, sources, atlas_sources(folders, "validation"), out, nuclei)
    (out / CHECKPOINT_FILE).unlink()


def write_bundles(
    network: CellNetwork,
    sources: Sequence[Source],
    validation: Sequence[Source],
    out: Path,
    chosen: Sequence[Path] = (),
) -> None:
    """Fit the trees to the network as a CPU runs it, and calibrate them on the validation cases."""
    torch.manual_seed(0)
    batches = Batches(sources, _TREE_EMPHASIS)
    nuclei = _with_cell_network(network, batches, out / "nuclei", chosen)
    describe = _describer(nuclei)
    trees = _fit_trees(batches, describe)

    sample = _random_sample(validation, describe)
    scores = margins(trees, sample.features)
    temperature = fit_temperature(scores, sample.labels, sample.weights())
    counts = count_confusion(sample, scores)
    typical = [case for case in validation if case.name != _MIMIC]
    curve = _fit_curve(typical, describe, trees, temperature)
    credits = (CREDIT, *(CREDITS[name] for name in PUBLIC_SETS))
    origin = Origin("cells", _VERSION, nuclei.manifest, _DETECTION_RECALL, credits, stain="H&E")
    f1 = f1_scores(np.array(counts)).tolist()
    manifest = cells_manifest(origin, CLASSES, trees, temperature, f1, counts, curve)
    manifest = manifest.model_copy(update={"licence": LICENCE, "call_weights": _CALL_WEIGHTS})
    write_bundle(out / "cells", manifest, bytes(trees.save_raw("json")))


def _with_cell_network(
    network: CellNetwork, batches: Batches, out: Path, chosen: Sequence[Path]
) -> Bundle[NucleiManifest]:
    views = np.concatenate([_as_bytes(batches.draw()[1]) for _ in range(8)])
    free_axes: dict[int, object] = {0: torch.export.Dim("cells")}
    model = export(network.cpu().eval(), torch.from_numpy(views[:4]), free_axes, ["activations"])
    nuclei = select_models({"nuclei": "nuclei"}, chosen).nuclei
    credits = tuple(dict.fromkeys([*nuclei.manifest.training_data, CREDIT]))
    write_bundle(
        out,
        nuclei.manifest.model_copy(update={"version": _VERSION, "training_data": credits}),
        nuclei.model_path.read_bytes(),
        (nuclei.folder / INT8_FILE).read_bytes(),
        cell_network=model,
        cell_network_int8=to_int8(model, views),
    )
    return select_models({"nuclei": "nuclei"}, [out]).nuclei


def _describer(nuclei: Bundle[NucleiManifest]) -> Describe:
    """Return a function from cells' views and measures to the columns that the trees read."""
    network = load_cell_network(nuclei, "cpu")
    assert network
    # The outline network's activations come first, pooled over the nucleus and then around it.
    first = 2 * load_network(nuclei, "cpu")(np.zeros((64, 64, 3), np.uint8))[-1].shape[-1]
    shape = [MEASURE_NAMES.index(name) for name in _SHAPE]

    def describe(views: Bytes, measures: Floats) -> Measures:
        activations = describe_appearance(network, views)
        names = tuple(f"activation_{first + index}" for index in range(activations.shape[1]))
        return Measures(names + _SHAPE, np.hstack([activations, measures[:, shape]]))

    return describe


def _fit_trees(batches: Batches, describe: Describe) -> xgboost.Booster:
    """Learn from restained views, on which the network errs more as it will on a new slide.

    Where a label leaves the type open, one is drawn from what the network makes of it.
    """
    drawn = [batches.draw() for _ in range(_TREE_CELLS // BATCH)]
    rows = np.concatenate([rows for rows, _ in drawn])
    features = describe(np.concatenate([_as_bytes(v) for _, v in drawn]), batches.measures[rows])
    chances = softmax(features.values[:, : len(TYPES)].astype(float), axis=1) * batches.fits[rows]
    types = np.random.default_rng(0).multinomial(1, chances / chances.sum(axis=1, keepdims=True))
    cells = LabelledCells(features, CLASS_OF_TYPE[types.argmax(axis=1)], np.zeros_like(rows))
    return fit_trees(cells, len(CLASSES), _TREES)


def _random_sample(cases: Sequence[Source], describe: Describe) -> LabelledCells:
    """Gather the random cells of the cases that have such a sample."""
    tables, labels = [], []
    for case in cases:
        nuclei = case.drawn("random")
        if not len(nuclei):
            continue
        tables.append(describe(case.views(nuclei), case.tiles.measures[nuclei]))
        labels.append(classes_of(case.fits[nuclei]))
    features = Measures(tables[0].names, np.vstack([table.values for table in tables]))
    patients = np.repeat(np.arange(len(labels)), [len(each) for each in labels])
    return LabelledCells(features, np.concatenate(labels), patients)


def _fit_curve(
    cases: Sequence[Source], describe: Describe, trees: xgboost.Booster, temperature: float
) -> ShareCurve:
    """Fit each case's measured plasma share to the share expected among all its tiles' nuclei."""
    rows = []
    for case in cases:
        nuclei = np.arange(len(case.fits))
        scores = margins(trees, describe(case.views(nuclei), case.tiles.measures))
        probabilities = call_types(scores, temperature).probabilities
        expected = soft_counts(probabilities, _CALL_WEIGHTS).mean(axis=0)
        share, size = measured_share(case.name, len(nuclei))
        rows.append((size, share * size, expected[CLASSES.index("plasma")] * size))
    return fit_share_curve(*np.array(rows).T)


def _as_bytes(views: torch.Tensor) -> Bytes:
    return np.asarray(views.round().byte().numpy())
