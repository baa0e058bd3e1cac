import json
from contextlib import nullcontext

import pandas as pd
import pytest
from PIL import Image, ImageDraw
from pypdf import PdfReader

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import open_bundle, write_bundle
from pathotyper.models.bundles.selection import STARTERS
from tests.support.assay_runs import analyse

HEAD = 'name = "mine"\nstain = "H&E"\n'
SIZES = HEAD + 'readouts = ["sizes"]\n[models]\nnuclei = "nuclei"\n'


def recipe(folder, text):
    (folder / "recipe.toml").write_text(text, encoding="utf-8")
    return folder / "recipe.toml"


@pytest.fixture
def spots(tmp_path):
    """Twenty dark nuclei on a pink field of 0.25 × 0.2 mm."""
    image = Image.new("RGB", (500, 400), (235, 160, 200))
    for index in range(20):
        centre = 50 + 100 * (index % 5), 50 + 100 * (index // 5)
        ImageDraw.Draw(image).circle(centre, 7, (70, 30, 120))
    image.save(tmp_path / "spots.png")
    return tmp_path / "spots.png"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not TOML"),
        (HEAD, "models: Field required"),
        (HEAD + "modles = 1\n[models]", "modles"),
        (HEAD + '[models]\nreadouts = ["sizes"]', "readouts under .models.. Move it above"),
        (HEAD + '[models]\nnucleus = "nuclei"', "no 'nucleus' model"),
        (HEAD + '[models]\nnuclei = "../tissue"', "no starter nuclei model"),
        (HEAD + '[models]\nnuclei = "tissue"', "no starter nuclei model"),
        (HEAD + '[models]\ncells = "cells"', "needs a nuclei model"),
        (HEAD + '[models]\ntissue = "required"', "pathotyper train tissue"),
        (HEAD + 'readouts = ["size"]\n[models]', "no read-out 'size'.*pathotype"),
        (HEAD + 'readouts = ["pathotype"]\n[models]\nnuclei = "nuclei"', "needs a cells model"),
        (HEAD + "[models]\n[parameters.sizes]\nbins = 3", "not among the readouts"),
        (SIZES + "[parameters.sizes]\nbins = 3", r"under .parameters.sizes.: bins"),
        (HEAD + 'steps = ["type"]\n[models]', "steps follow from its models"),
        (HEAD + "[models]\n[resolution]\nworking_mpp = 0", "working_mpp"),
        ('name = "mine"\nstain = "PAS"\n[models]', "accepts"),
        ('name = "synovium"\nstain = "H&E"\n[models]', "a name of its own"),
    ],
)
def test_bad_recipe_is_refused_in_one_line_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputRejected, match=cause) as caught:
        choose_protocol(recipe(tmp_path, text))
    assert "\n" not in str(caught.value)


def test_recipe_saved_by_notepad_reads_the_same(tmp_path):
    plain = load_assay(recipe(tmp_path, HEAD + "[models]"))
    assert load_assay(recipe(tmp_path, "\ufeff" + HEAD.replace("\n", "\r\n") + "[models]")) == plain
    assert load_assay(recipe(tmp_path, 'Name = "mine"\nStain = "h & e"\n[Models]')) == plain
    assert plain.steps == (Step.SURVEY, Step.CUT, Step.LABEL, Step.MERGE, Step.REPORT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"models": [STARTERS / "cells"]}, "no cells model"), ({"threshold_percent": 2}, "threshold")],
)
def test_what_an_assay_cannot_use_is_refused(tmp_path, options, cause):
    with pytest.raises(InputRejected, match=cause):
        choose_protocol(recipe(tmp_path, HEAD + '[models]\nnuclei = "nuclei"'), **options)


@pytest.mark.parametrize(
    ("head", "fits"),
    [
        ('stain = "H&E"', False),
        ('stain = "Safranin-O"', True),
        ('stain = "toluidine blue"\naccepts = ["safranin O", "other"]', True),
    ],
)
def test_bundle_serves_only_the_stain_that_it_was_made_for(tmp_path, head, fits):
    starter = open_bundle(STARTERS / "nuclei")
    manifest = starter.manifest.model_copy(update={"stain": "safranin O"})
    write_bundle(tmp_path / "own", manifest, starter.model_path.read_bytes())
    assert json.loads((tmp_path / "own/manifest.json").read_bytes())["format"] == 2
    mine = recipe(tmp_path, f'name = "mine"\n{head}\n[models]\nnuclei = "required"')
    with nullcontext() if fits else pytest.raises(BundleRejected, match="is for safranin O"):
        choose_protocol(mine, [tmp_path / "own"])


def test_nucleus_model_alone_counts_untyped_cells_over_the_whole_image(tmp_path, spots):
    mine = recipe(tmp_path, HEAD + '[models]\nnuclei = "nuclei"')
    folder = analyse(spots, tmp_path, mine, mpp=0.5, pdf=True, block_px=256, all_features=True)
    report = json.loads((folder / "report.json").read_bytes())
    assert not {"pathotype", "plasma", "aggregates", "synovium_confirmed"} & set(report)
    assert (report["evaluable"], report["tissue_area_mm2"]) == (True, 0.05)
    assert report["cells"] == {"total": 20, "by_type": {"untyped": 20}, "per_mm2": {"untyped": 400}}
    assert len(pd.read_parquet(folder / "features.parquet")) == 20
    text = " ".join(page.extract_text() for page in PdfReader(folder / "report.pdf").pages)
    assert "Untyped" in text
    assert "lasma" not in text


def test_tissue_model_alone_gives_areas_and_no_cells(tmp_path, spots):
    mine = recipe(tmp_path, HEAD + '[models]\ntissue = "tissue"')
    folder = analyse(spots, tmp_path, mine, mpp=0.5)
    report = json.loads((folder / "report.json").read_bytes())
    assert report["cells"]["by_type"] == {}
    assert "too_few_cells" not in str(report["quality"])
    assert pd.read_parquet(folder / "cells.parquet").empty
