"""The lab scientist's examples, run as they are written. Tutorials that train have their own."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from pathotyper.cli import main
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.stages.reporting.summary import write_summary
from tests.support.manual import blocks, commands
from tests.support.slide_files import write_pyramid
from tests.support.stained import tissue

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:lifelines", "ignore::PendingDeprecationWarning:lifelines"
)


@pytest.fixture(autouse=True)
def _laptop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pathotyper.local.runner.default_workers", lambda: 1)
    Path("scans").mkdir()
    for name in ("biopsy.svs", "scans/a.tif"):
        write_pyramid(Path(name), [tissue(256, 256)], 0.5, compression="zlib")


def run(*calls):
    assert calls
    for words in calls:
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, (words, done.output)


def run_python(page):
    names = {}
    exec("".join(blocks(page, "python")), names)
    return names


def test_analysing_slides_and_reading_their_cells():
    Image.fromarray(tissue(256, 256)).save("field.png")
    Path("manifest.csv").write_text("slide,biopsy\nbiopsy.svs,levels\n")
    run(*commands("analyze.md"))
    assert pd.read_csv("results/summary.csv").biopsy.tolist() == ["biopsy", "a", "levels", "field"]
    written = run_python("outputs.md")["cells"]
    assert len(run_python("analyze.md")["result"].cells) == len(written) > 50
    assert run_python("inputs.md")["pixels"].shape == (1024, 1024, 3)


def test_a_recipe_of_ones_own():
    Path("nuclei-in-tissue.toml").write_text(blocks("assays.md", "toml")[0])
    run(commands("assays.md")[0])
    assert pd.read_csv("results/summary.csv").cells_untyped.item() > 50


def test_converting_annotations(capsys):
    square = [[0, 0], [10, 0], [10, 10], [0, 10]]
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in square)
    region = f'<Regions><Region Type="0"><Vertices>{vertices}</Vertices></Region></Regions>'
    Path("slide.xml").write_text(
        f'<Annotations><Annotation Name="lining">{region}</Annotation></Annotations>'
    )
    nucleus = {"centroid": [5, 5], "contour": square, "type": 2}
    Path("nuclei.json").write_text(json.dumps({"nuc": {"1": nucleus}}))
    run(*commands("annotations.md"))
    run_python("annotations.md")
    assert capsys.readouterr().out == "lining 100.0\n"
    assert "lymphocyte" in Path("nuclei.geojson").read_text()


def test_a_trial_from_its_results_to_statistics_and_a_threshold():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(24), 2)
    lymphoid = subjects % 2 == 1
    calls = np.where(lymphoid, "lymphoid", "diffuse")
    visits = {"subject": [f"P{i}" for i in subjects], "visit": ["baseline", "week 16"] * 24}
    results = pd.DataFrame({"biopsy": range(48), "pathotype": calls}).assign(
        plasma_percent=rng.lognormal(2 * lymphoid - 1, 0.3),
        cells_lymphocyte=rng.poisson(4000 + 200 * lymphoid),
        model_sha256=open_bundle(STARTERS / "cells").sha256,
        **visits,
        joint="knee",
        assay="synovium",
        evaluable=True,
        reasons="",
        error="",
    )
    Path("results").mkdir()
    write_summary(Path("results/summary.csv"), results.to_dict("records"))
    pd.DataFrame(visits).assign(
        arm=np.where(subjects < 12, "placebo", "drug"),
        response=np.where(subjects % 3, "poor", "good"),
        sex=np.where(subjects % 5, "F", "M"),
        flare=np.sign(subjects % 3),
        **{name: rng.integers(1, 60, 24)[subjects] for name in ("age", "weeks", "krenn")},
        reader_a=calls,
        reader_b=np.where(subjects < 4, "diffuse", calls),
    ).to_excel("clinical.xlsx", index=False)
    pd.DataFrame(visits).assign(pathotype=calls).to_excel("pathotypes.xlsx", index=False)
    levels = rng.normal(size=(3, 24))
    pd.DataFrame(levels, ["CD19", "CD68", "XBP1"], visits["subject"][::2]).to_csv("expression.csv")

    run(*commands("cohorts.md"), *commands("calibration.md"))
    pages = {page.stem for page in Path("trial").glob("*.html")}
    assert pages == set(main.commands["cohort"].commands) - {"texture"}
    (threshold,) = pd.read_csv("results-2/summary.csv").threshold_percent
    shares = results.plasma_percent
    assert shares[~lymphoid].max() < threshold < shares[lymphoid].min()
