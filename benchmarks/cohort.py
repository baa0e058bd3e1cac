"""Time the cohort commands on made-up data, or check their error rates on shuffled labels.

python -m benchmarks.cohort            times, in about a minute
python -m benchmarks.cohort --chance   error rates, in about four minutes
"""

import functools
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from pathotyper.cohort.agreement import agreement
from pathotyper.cohort.calibrate.cutoff import Split
from pathotyper.cohort.compare import compare
from pathotyper.cohort.correlate import correlate
from pathotyper.cohort.data import Dataset, Selection
from pathotyper.cohort.data.files import table_of
from pathotyper.cohort.predict import predict
from pathotyper.stages.reporting.summary import write_summary

BIOPSIES = 10_000
CELLS = 1_000_000
TYPES = {"plasma": 0.05, "lymphocyte": 0.35, "stromal": 0.4, "other": 0.2}
PROGRAM = str(Path(sys.executable).with_name("pathotyper"))
rng = np.random.default_rng(0)


def make_results(folder, count):
    folder.mkdir()
    rows = pd.DataFrame(rng.lognormal(size=(count, 20)).round(6)).add_prefix("measure_")
    rows = rows.assign(
        biopsy=[f"b{i}" for i in range(count)],
        plasma_percent=rng.lognormal(size=count).round(6),
        subject=[f"{i // 2:05}" for i in range(count)],
        visit=np.arange(count) % 2,
        assay="synovium",
        evaluable=True,
        reasons="The plasma check and the aggregate rule agree. " * 8,
        model_sha256="f" * 64,
        **{f"cells_{name}": 1 for name in TYPES},
    )
    write_summary(folder / "summary.csv", rows.to_dict("records"))
    arms = np.array(["placebo", "low", "high"])[np.arange(count) // 2 % 3]
    rows[["subject", "visit"]].assign(arm=arms).to_csv(folder / "clinical.csv", index=False)


def make_cells(folder):
    """6,000 for each mm², with outlines of 24 vertices."""
    folder.mkdir()
    xy = rng.uniform(0, 1000 * np.sqrt(CELLS / 6000), (CELLS, 2))
    xy = xy[np.lexsort((xy // 512).T)]  # block by block, as `analyze` writes them
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    shapes = rng.uniform(2, 5, (1000, 1, 2)) * np.c_[np.cos(turns), np.sin(turns)]
    outlines = rng.choice(shapely.to_wkb(shapely.polygons(shapes)), CELLS)
    types = rng.choice(list(TYPES), CELLS, p=list(TYPES.values()))
    cells = {"slide": 0, "scene": 0, "x": xy[:, 0], "y": xy[:, 1], "cell_type": types}
    pd.DataFrame(cells | {"outline": outlines}).to_parquet(
        folder / "cells.parquet", use_dictionary=False, row_group_size=50_000
    )
    slides = [{"scenes": [{"pixel_size_um": [1, 1]}]}]
    (folder / "report.json").write_text(json.dumps({"provenance": {"slides": slides}}))


def make_tiles(path):
    subjects = np.repeat(np.arange(2, 102), 100)
    tiles = rng.normal(size=(10_000, 512)) + rng.normal(size=(102, 512))[subjects]
    tiles[:, :5] += subjects[:, None] % 2
    frame = pd.DataFrame(tiles, dtype=np.float32).add_prefix("e")
    pd.concat([frame, pd.DataFrame({"subject": subjects, "y": subjects % 2})], axis=1).to_parquet(
        path
    )


def timed(label, line, folder):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, before = time.perf_counter(), used()
    command = [PROGRAM, "cohort", *line.split(), "--out", "out"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    print(f"| {label} | {used() - before:.1f} | {time.perf_counter() - start:.1f} |", flush=True)


def times():
    with tempfile.TemporaryDirectory() as spare:
        folder = Path(spare)
        make_results(folder / "many", BIOPSIES)
        make_results(folder / "one", 1)
        make_cells(folder / "one/b0")
        make_tiles(folder / "tiles.parquet")
        print("| Command, with its start | CPU, s | Wall, s |\n| --- | --- | --- |")
        timed("`table`, 10,000 biopsies", "table many --clinical many/clinical.csv", folder)
        line = "compare out/cohort.csv --value plasma_percent --group arm --by visit"
        timed("`compare`, 10,000 biopsies, arm by visit", line, folder)
        line = f"table one --spatial {','.join(TYPES)}"
        timed("`table --spatial`, 1,000,000 cells, four types", line, folder)
        line = "predict tiles.parquet --outcome y --features e*"
        timed("`predict`, 10,000 tiles of 512 columns", line, folder)


def dataset(**columns):
    return Dataset(table_of(pd.DataFrame(columns)), list(columns), Selection())


def slides(draw):
    """36 subjects with three like rows each."""
    return np.repeat(draw(size=36), 3) + rng.uniform(0, 0.2, 108)


def chance():
    subjects, visits = np.repeat(np.arange(2, 38), 3), np.tile(range(3), 36)

    def labels(count):
        return np.repeat(rng.permutation(np.arange(36) % count), 3)

    def rejects(value, groups=2, factors=("arm",), **columns):
        data = dataset(subject=subjects, value=value, arm=labels(groups), **columns)
        return compare(data, ["value"], *factors).numbers["comparisons"][0]["p"] < 0.05

    def correlates():
        data = dataset(subject=subjects, visit=visits, x=slides(rng.normal), y=slides(rng.normal))
        return correlate(data, ["x"], ["y"]).numbers["pairs"][0]["p"] < 0.05

    def icc_misses():
        truth = slides(rng.normal)
        data = dataset(subject=subjects, a=truth + slides(rng.normal), b=truth + slides(rng.normal))
        low, high = agreement(data, ["a", "b"]).numbers["icc"][0]["interval"]
        return not low < 0.5 < high

    def split():
        return Split(slides(rng.lognormal), labels(2) == 1, pd.Series(subjects))

    @functools.cache
    def predicted(trial):
        features = {f"f{i}": slides(rng.normal) for i in range(20)}
        data = dataset(subject=subjects, y=labels(2), **features)
        return predict(data, "y", ["f*"]).numbers

    def of_prediction(score):
        trials = itertools.count()
        return 150, lambda: score(predicted(next(trials)))

    trials = {
        "`compare` rejects: two groups, normal": (400, lambda: rejects(slides(rng.normal))),
        "`compare` rejects: three groups, skewed": (400, lambda: rejects(slides(rng.lognormal), 3)),
        "`compare` rejects: arm by visit": (
            200,
            lambda: rejects(slides(rng.normal), factors=("arm", "visit"), visit=visits),
        ),
        "`compare` rejects: categories": (200, lambda: rejects(np.array(list("abc"))[labels(3)])),
        "`correlate` rejects": (200, correlates),
        "ICC’s interval misses the true 0.5": (200, icc_misses),
        "`calibrate`: AUROC": (1000, lambda: split().area.value),
        "`calibrate` adopts a threshold": (1000, lambda: split().separates),
        "`predict`: AUROC": of_prediction(lambda found: found["auroc"]),
        "`predict`’s interval misses 0.5": of_prediction(
            lambda found: not found["interval"][0] <= 0.5 <= found["interval"][1]
        ),
    }
    print("| With no true effect | Trials | Mean | Standard error |\n| --- | --- | --- | --- |")
    for label, (count, trial) in trials.items():
        found = [trial() for _ in range(count)]
        error = np.std(found) / np.sqrt(count)
        print(f"| {label} | {count:,} | {np.mean(found):.3f} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    chance() if "--chance" in sys.argv else times()
