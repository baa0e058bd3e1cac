"""The commands of docs/tissue.md, on smaller images, for fewer steps, and analysing three."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytest.importorskip("torch")

from pathotyper.models.bundles import open_bundle
from tests.support.foreign_models import command
from tests.support.manual import ROOT, blocks

STEPS = {"first": 10, "second": 2}


@pytest.mark.long
def test_tutorial_goes_from_annotations_to_areas_by_specimen(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tutorial = "".join(blocks("tissue.md", "sh")[:3]).replace("\\\n", "")
    for program, *arguments in map(shlex.split, tutorial.splitlines()):
        if program == "python":
            script, _, out = arguments
            short = ("--levels", "1", "--side", "384")
            subprocess.run([sys.executable, ROOT / script, data, out, *short], check=True)
        elif program == "pathotyper":
            if arguments[0] == "train":
                arguments += ["--steps", STEPS[arguments[-1]]]
            if arguments[0] == "analyze":
                pd.read_csv(arguments[1]).query("split == 'test'").to_csv(arguments[1], index=False)
                arguments += ["--workers", 1]
            done = command(*arguments)
            assert done.exit_code == 0, done.output

    for name in ("first", "second"):
        assert open_bundle(Path(name)).manifest.validation["export_agreement"] >= 0.999
    scores = json.loads(Path("scores/scores.json").read_text())
    assert list(scores["network"]["by_slide"]) == ["HE-04-1", "HE-05-1", "HE-10-1"]
    assert min(scores[method]["iou"]["glass"] for method in ("network", "baseline")) > 0.4
    summary = pd.read_csv("results/summary.csv")
    tissues = ("fat", "stroma", "lymphoid", "tumour", "mucosa")
    areas_mm2 = summary[[f"area_{name}_mm2" for name in tissues]].sum(axis=1)
    assert len(summary) == 3
    assert (areas_mm2 / (384 * 0.495e-3) ** 2).between(0.2, 1.01).all()
