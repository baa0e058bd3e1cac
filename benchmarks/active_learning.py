"""Active learning against random choice, with public labels playing the pathologist.

    python -m benchmarks.active_learning DATA [--cache cells.npz] [--plot FILE.svg]

The rounds choose from the training split. The trees that learn from those labels are scored on the
test split. It takes about 5 core-minutes, and 4 more to
compute the features if they are not cached. The plot needs matplotlib.
"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

from pathotyper.analysis.cells import Measures, Nuclei
from pathotyper.stages.classification.classifier import margins, select
from pathotyper.stages.classification.stage import load_features
from pathotyper.training.cells.batches import choose_batch
from pathotyper.training.cells.calibration import confusion, f1_scores
from pathotyper.training.cells.rounds import Strategy, fit_quick_model, round_columns, uncertainty
from pathotyper.training.cells.trees import LabelledCells, fit_trees
from pathotyper.training.evaluation import as_request
from pathotyper.training.features import feature_protocol, measured
from pathotyper.training.public.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.public.datasets import list_fields

SPLITS = ("train", "test")
PERCENTS = (1, 2, 3, 5, 7.5, 10, 15, 20, 30)
FURTHER_PERCENTS = (45, 70, 100)
SEEDS = range(5)
FIRST_LABELS = 40
LEAST_BATCH = 24
TOLERANCE = 0.005
COLOURS = ("#606060", "#e69f00", "#0072b2", "#009e73")


def collect(data: Path, split: str) -> LabelledCells:
    """The found nuclei of a split that match a typed label."""
    fields, protocol, rows = list_fields(data, split, sources=SOURCES), feature_protocol([]), {}
    slides = ((field.path, protocol.freeze(as_request(field))) for field in fields)
    for place, workspace in measured(slides, protocol, None):
        for block in workspace.survey(0).blocks:
            field, table = fields[place], load_features(workspace, 0, block)
            centres_px = workspace.load(Nuclei, 0, block).centres_um / field.mpp
            labels = match_labels(field, centres_px).found
            typed = labels != UNTYPED
            rows[place, block] = table.values[typed], labels[typed], [field.patient] * typed.sum()
    ordered = (rows[key] for key in sorted(rows))
    values, labels, patients = map(np.concatenate, zip(*ordered, strict=True))
    return LabelledCells(Measures(table.names, values), labels, patients)


def load_splits(data: Path, cache: Path | None) -> list[LabelledCells]:
    if cache and cache.exists():
        stored = dict(np.load(cache))
    else:
        parts = [collect(data, split) for split in SPLITS]
        stored = {
            "names": np.array(parts[0].features.names),
            "values": np.vstack([part.features.values for part in parts]),
            "labels": np.concatenate([part.labels for part in parts]),
            "patient": np.concatenate([part.patients for part in parts]),
            "split": np.repeat(SPLITS, [len(part.labels) for part in parts]),
        }
        if cache:
            np.savez(cache, **stored)
    features = Measures(tuple(stored["names"].tolist()), stored["values"])
    own = round_columns(features.names)
    patients = np.unique_inverse(stored["patient"]).inverse_indices
    cells = LabelledCells(Measures(own, select(features, own)), stored["labels"], patients)
    return [cells.take(stored["split"] == split) for split in SPLITS]


def labelling_order(pool: LabelledCells, strategy: str, seed: int):
    """Batches grow with the labels, by a twelfth each round, to keep the simulation short."""
    values, cells = pool.features.values, len(pool.labels)
    order = np.random.default_rng(seed).permutation(cells)
    if strategy == "random":
        return order
    order = order[:FIRST_LABELS]
    while len(order) < cells * PERCENTS[-1] / 100:
        model = fit_quick_model(values[order], pool.labels[order], len(CLASSES))
        doubt = uncertainty(model.probabilities(values), strategy)
        unlabelled, size = ~np.isin(np.arange(cells), order), max(LEAST_BATCH, len(order) // 12)
        order = np.append(order, choose_batch(doubt, pool.patients, values, unlabelled, size))
    return order


def macro_f1(taught: LabelledCells, test: LabelledCells) -> float:
    called = margins(fit_trees(taught, len(CLASSES)), test.features).argmax(axis=1)
    return f1_scores(confusion(test.labels, called, len(CLASSES))).mean()


def simulate(pool: LabelledCells, test: LabelledCells) -> dict:
    """By strategy and percentage of the labels, each seed's macro F1."""
    curves = {}
    for strategy in ("random", *get_args(Strategy)):
        orders = [labelling_order(pool, strategy, seed) for seed in SEEDS]
        curves[strategy] = {
            percent: [
                macro_f1(pool.take(order[: round(len(pool.labels) * percent / 100)]), test)
                for order in orders
            ]
            for percent in PERCENTS + (FURTHER_PERCENTS if strategy == "random" else ())
        }
    return curves


def print_table(curves: dict, labels: int) -> None:
    full = np.mean(curves["random"][100])
    print(f"All {labels:,} labels: macro F1 {full:.3f}, SD {np.std(curves['random'][100]):.3f}\n")
    shown = (1, 3, 10, 30)
    print(f"| Choice | {' | '.join(f'{p}%' for p in shown)} | Stays within {TOLERANCE} from |")
    print("| --- |" + " ---: |" * (len(shown) + 1))
    for strategy, curve in curves.items():
        short = max((p for p in curve if np.mean(curve[p]) < full - TOLERANCE), default=0)
        enough = next((f"{p}%" for p in curve if p > short), "never")
        means = " | ".join(f"{np.mean(curve[percent]):.3f}" for percent in shown)
        print(f"| {strategy.replace('_', ' ')} | {means} | {enough} |")


def plot(curves: dict, labels: int, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "0"}
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, full = figure.subplots(), np.mean(curves["random"][100])
    axes.axhspan(full - TOLERANCE, full, color="#e8e8e8", label=f"within {TOLERANCE} of all labels")
    for (strategy, curve), colour, marker in zip(curves.items(), COLOURS, "osD^", strict=True):
        scores = np.array(list(curve.values()))
        error = scores.std(axis=1, ddof=1) / len(SEEDS) ** 0.5
        style = {"color": colour, "marker": marker, "markersize": 4, "elinewidth": 0.7}
        axes.errorbar(
            list(curve), scores.mean(axis=1), error, label=strategy.replace("_", " "), **style
        )
    axes.set(xscale="log", xlabel=f"Share of {labels:,} labels", ylabel="Macro F1, unseen patients")
    ticks = (1, 2, 5, 10, 30, 100)
    axes.set_xticks(ticks, [f"{tick}%" for tick in ticks])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    splits = load_splits(arguments.data, arguments.cache)
    results = simulate(*splits)
    print_table(results, len(splits[0].labels))
    if arguments.plot:
        plot(results, len(splits[0].labels), arguments.plot)
