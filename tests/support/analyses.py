"""Running the whole analysis in tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pathotyper import Result

COMMAND = Path(sys.executable).with_name("pathotyper")


def run(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def read_result(folder):
    report = json.loads((folder / "report.json").read_bytes())
    return Result(report, pd.read_parquet(folder / "cells.parquet"))


def analyze_all(folder, slides, *options):
    """Results by name for {name: (path, mpp)}, from a single call."""
    manifest = folder / "manifest.csv"
    rows = [(name, path, mpp) for name, (path, mpp) in slides.items()]
    pd.DataFrame(rows, columns=["biopsy", "slide", "mpp"]).to_csv(manifest, index=False)
    done = run("analyze", manifest, "--out", folder / "out", *options)
    assert done.returncode == 0, done.stderr
    return {name: read_result(folder / "out" / name) for name in slides}


def changed_share(cells, others, within_px=1.0):
    """The share of `cells` with no cell of their type at their place in `others`, or vice versa."""
    distance, nearest = KDTree(others[["x", "y"]]).query(cells[["x", "y"]])
    same_type = cells["cell_type"].to_numpy() == others["cell_type"].to_numpy()[nearest]
    return 1 - np.sum((distance <= within_px) & same_type) / max(len(cells), len(others))


def share(cells, *types):
    return cells["cell_type"].isin(types).mean()
