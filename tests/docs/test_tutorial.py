"""The tutorial, typed into one shell as it is written, but for its install and its port."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.support.manual import ROOT, blocks
from tests.support.servers import free_port

SAMPLE = "cmu-1-small-region.svs"


def test_tutorial_goes_from_keys_to_a_table_of_signed_results(data, tmp_path):
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / SAMPLE).symlink_to(data / "slides/brightfield" / SAMPLE)
    _install, *steps = blocks("tutorial.md", "sh")
    script = "".join(steps).replace("8000", str(free_port()))
    variables = {name: value for name, value in os.environ.items() if "PATHOTYPER" not in name}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"

    shell = subprocess.Popen(
        ["bash", "-ec", f"{script}wait"], cwd=tmp_path, env=variables, start_new_session=True
    )
    try:
        assert shell.wait(timeout=600) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    trial = tmp_path / "build/trial"
    assert (trial / "results/P01-baseline/report.html").exists()
    assert (trial / "final/table.html").exists()
    assert len(list(trial.glob("archive/subjects/P0[12]/*/*/report.pdf"))) == 4
    table = pd.read_csv(trial / "final/cohort.csv").sort_values(["subject", "visit"])
    assert table.arm.tolist() == ["placebo", "placebo", "drug", "drug"]
    assert table.visit.tolist() == ["baseline", "week16"] * 2
    assert table.plasma_percent.notna().all()
    assert set(table.signed_by[table.pathotype != "indeterminate"]) == {"Reviewer A"}
