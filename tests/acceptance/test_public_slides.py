"""Every public sample slide ends in a result, a reason or a one-line error."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.support.analyses import analyze_all, read_result, run

AS_THEY_ARE = {
    "cmu-1-small-region": ("succeeded", "plasma cells"),
    "OS-1-detail": ("succeeded", "Too few cells"),
    "OS-2-ndpi": ("succeeded", "DAB"),
    "tcga-cr-7395-01a-01-ts1": ("failed", "--mpp"),
    "multi_frame_jpeg_camelyon_challenge_image": ("failed", "too coarse"),
    "test3-TRITC 2 (560)": ("succeeded", "fluorescence"),
    "vsi-ets-test-jpg2k": ("succeeded", "fluorescence"),
    "small_vectra": ("succeeded", "fluorescence"),
    "nuc_small_new_red": ("succeeded", "fluorescence"),
    "DAPI_GFP": ("failed", "--mpp"),
    "small": ("succeeded", "No tissue"),
    "sm_image": ("succeeded", "No tissue"),
    "boxes": ("failed", "--mpp"),
    "no-tissue": ("failed", "--mpp"),
    "broken": ("failed", "slide"),
    "unopenable": ("failed", "compression"),
    "unreadable": ("failed", "decoded"),
}


@pytest.fixture(scope="module")
def whole_folder(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("public")
    return run("analyze", data / "slides", "--out", out), out


def test_each_failure_is_one_line(whole_folder):
    done, out = whole_folder
    failed = (pd.read_csv(out / "summary.csv")["status"] == "failed").sum()
    assert done.returncode == 1
    assert [line[:7] for line in done.stderr.splitlines()] == ["Error: "] * failed
    assert "unexpectedly" not in done.stderr


@pytest.mark.parametrize("name", AS_THEY_ARE)
def test_the_cause_is_named(whole_folder, name):
    row = pd.read_csv(whole_folder[1] / "summary.csv").set_index("biopsy").loc[name]
    status, cause = AS_THEY_ARE[name]
    assert row["status"] == status
    assert cause in row["error" if status == "failed" else "reasons"]


def test_only_the_skin_slide_is_evaluable(whole_folder):
    reports = {path.parent.name: path.parent for path in whole_folder[1].glob("*/report.json")}
    called = [
        n for n, f in reports.items() if read_result(f).report["pathotype"] != "not_evaluable"
    ]
    assert called == ["cmu-1-small-region"]


@pytest.mark.parametrize("mpp", [0.25, 0.5])
def test_no_cell_is_found_on_glass_or_ink(data, tmp_path, mpp):
    slides = {path.stem: (path, mpp) for path in (data / "slides" / "artefacts").iterdir()}
    for name, result in analyze_all(tmp_path, slides).items():
        if not name.startswith("tcga"):
            assert (len(result.cells), result.report["pathotype"]) == (0, "not_evaluable"), name
            assert "No tissue was found." in result.report["reasons"], name
        elif "green" in name:
            red, green, _ = np.moveaxis(np.array(Image.open(slides[name][0]).convert("RGB")), 2, 0)
            inked = green.astype(int) > red.astype(int) + 20
            assert not inked[result.cells["y"].astype(int), result.cells["x"].astype(int)].any()
