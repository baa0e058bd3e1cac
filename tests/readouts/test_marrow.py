import json

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

from pathotyper.training.metrics.scores import match_to_boxes
from tests.support.analyses import read_result
from tests.support.assay_runs import analyse
from tests.support.fluorescence import draw_glowing
from tests.support.knee import draw_knee, write_knee_bundle
from tests.support.marrow import BLOOD, PINK, cellular, with_fat, write_embedding_bundle
from tests.support.stained import DAB, tissue


def analysed(image, folder, **options):
    folder.mkdir(exist_ok=True)
    Image.fromarray(image).save(folder / "a.png", compress_level=1)
    return analyse(folder / "a.png", folder, "marrow", mpp=0.5, **options)


def test_shares_are_those_that_were_drawn_and_need_no_bundle(tmp_path):
    image = with_fat(cellular(480), 240, radius_px=60)
    image[:48] = image[-48:] = PINK
    for y, x in np.ndindex(4, 40):
        cv2.circle(image, (6 + 12 * x, 438 + 12 * y), 6, BLOOD, -1)
    image = cv2.GaussianBlur(image, (0, 0), 0.7)
    out = analysed(image, tmp_path, pdf=True)
    report = read_result(out).report
    drawn = {"white_cells": 60.4, "red_cells": 10, "stroma": 10, "fat": 19.6}
    assert report["marrow"]["percent"] == pytest.approx(drawn, abs=3)
    assert report["marrow"]["nucleus"]["area_um2"] == pytest.approx(np.pi * 3**2, rel=0.25)
    assert (report["marrow"]["cores"], report["marrow"]["tiles"]) == ([], None)
    assert "pathotyper models embedding" in report["limitations"][0]
    assert "White cells" in PdfReader(out / "report.pdf").pages[0].extract_text()
    assert not (out / "tiles.parquet").exists()


def test_tiles_are_the_same_however_the_scene_is_cut(tmp_path):
    image, models = with_fat(cellular(580), 192), [write_embedding_bundle(tmp_path / "levels")]
    outs = [analysed(image, tmp_path / str(px), models=models, block_px=px) for px in (256, 1024)]
    small, whole = (
        pd.read_parquet(out / "tiles.parquet").sort_values(["y", "x"], ignore_index=True)
        for out in outs
    )
    assert whole.x.tolist() == [96, 288, 480] * 3
    assert small.filter(like="embedding").equals(whole.filter(like="embedding"))
    grey = np.asarray(Image.fromarray(image[:192, 192:384]).convert("L"))
    assert whole.embedding_0[1] == pytest.approx(np.where(grey > 230, 255, grey).mean(), abs=1)
    assert whole.fat_percent.to_numpy() == pytest.approx(100 * np.pi * 50**2 / 192**2, abs=4)
    cells = read_result(outs[1]).cells
    counted = (cells.x.between(192, 384) & (cells.y < 192)).sum()
    assert whole.nuclei_per_mm2[1] == pytest.approx(counted / 0.096**2, rel=0.02)


def test_a_grey_image_gives_its_fat_and_says_what_it_cannot(tmp_path):
    grey = np.asarray(Image.fromarray(with_fat(cellular(400), 200)).convert("L"))
    out = analysed(grey, tmp_path)
    found = read_result(out).report["marrow"]
    assert found["percent"]["fat"] == pytest.approx(100 * np.pi * 50**2 / 200**2, abs=3)
    assert (found["percent"]["white_cells"], found["nuclei"], found["nucleus"]) == (None,) * 3
    assert "The image is grey" in (out / "report.html").read_text()


@pytest.mark.parametrize("kind", ["channels", "one grey channel", "DAB"])
def test_other_kinds_of_image_get_no_result(tmp_path, kind):
    if kind == "channels":
        draw_glowing(tmp_path / "a.tif")
        out = analyse(tmp_path / "a.tif", tmp_path, "marrow", mpp=0.5)
    elif kind == "DAB":
        out = analysed(tissue(256, 256, nuclei=DAB, cytoplasm=0.2 * DAB), tmp_path)
    else:
        glow = np.where(cellular(256)[..., 0] < 110, 230, 10).astype(np.uint8)
        out = analysed(glow, tmp_path)
    report = json.loads((out / "report.json").read_bytes())
    assert report["marrow"] is None
    assert "is not stained with H&E" in report["reasons"][0]


def test_a_labs_own_tissue_model_takes_the_place_of_the_rules(tmp_path):
    slide, models = draw_knee(tmp_path / "a.png", 0.5), [write_knee_bundle(tmp_path / "own")]
    report = read_result(analyse(slide, tmp_path, "marrow", mpp=0.5, models=models)).report
    areas = {name: each["percent"] for name, each in report["compartments"].items()}
    assert report["marrow"]["percent"] == pytest.approx(areas, abs=0.1)
    assert "rules" not in " ".join(report["limitations"])


def test_real_marrow_has_its_dotted_nuclei_found(data, tmp_path):
    dots, found, detected = pd.read_csv(data / "marrow/graz/nuclei.csv"), 0, 0
    dots = dots[dots.image.str.contains("_0004_|_0007_|_0020_")]
    for name, own in dots.groupby("image"):
        out = analyse(data / f"marrow/graz/images/{name}.jpg", tmp_path / name, "marrow", mpp=0.25)
        cells, xy = read_result(out).cells[["x", "y"]].to_numpy(), own[["x", "y"]].to_numpy()
        found += np.sum(match_to_boxes(cells, np.hstack([xy - 16, xy + 16])) >= 0)
        detected += len(cells)
    assert found >= 0.85 * len(dots)
    assert detected <= 1.5 * len(dots)


def test_the_studys_own_grey_tiles_are_embedded(data, tmp_path):
    models = [write_embedding_bundle(tmp_path / "levels")]
    for core in sorted((data / "marrow/mds").iterdir()):
        tile = sorted(core.iterdir())[5]
        out = analyse(tile, tmp_path / core.name, "marrow", mpp=0.25, models=models)
        assert read_result(out).report["marrow"]["tiles"] == 1
