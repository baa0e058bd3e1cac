"""An output folder of the first release's `analyze` is read, and added to."""

import json
import os

import pandas as pd

from pathotyper import read_report
from tests.support.analyses import run
from tests.support.released import install_release, released_environment
from tests.support.samples import drawn_slide


def test_folder_of_the_first_release_is_read_and_added_to_but_not_pooled_unawares(tmp_path):
    old, new = (drawn_slide(tmp_path / f"{n}.tif", s, 384) for s, n in enumerate(("old", "new")))
    out = tmp_path / "out"
    options = ("--out", out, "--mpp", 0.5, "--min-cells", 10, "--workers", 1)
    done = run("analyze", old, *options, env=os.environ | released_environment())
    assert done.returncode == 0, done.stderr
    files = {path: path.read_bytes() for path in (out / "old").iterdir()}
    stored, row = json.loads(files[out / "old/report.json"]), pd.read_csv(out / "summary.csv")
    assert "format" not in stored

    assert read_report(stored).plasma.percent == stored["plasma"]["percent"]
    done = run("cohort", "table", out, "--spatial", "lymphocyte", "--out", tmp_path / "table")
    assert done.returncode == 0, done.stderr

    starters = (f"--model={path}" for path in install_release().glob("**/starters/[cnt]*"))
    done = run("analyze", new, *options, *starters)
    assert done.returncode == 0, done.stderr
    assert {path: path.read_bytes() for path in (out / "old").iterdir()} == files
    summary = pd.read_csv(out / "summary.csv")
    assert summary.biopsy.tolist() == ["old", "new"]
    pd.testing.assert_frame_equal(summary[row.columns][:1], row, check_dtype=False)

    done = run("cohort", "table", out, "--out", tmp_path / "mixed")
    assert (done.returncode, "differ in method_sha256" in done.stderr) == (1, True)
