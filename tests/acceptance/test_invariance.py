"""The same tissue gives the same cells, however it is scanned, turned or cut."""

import numpy as np
import pytest
import shapely
from PIL import Image, ImageFilter

from pathotyper.slides.stains import restained
from tests.support.analyses import analyze_all, changed_share, share

FIELDS = ("test_01", "test_02", "test_03", "test_04", "test_09", "test_10")
STAININGS = {"weak-haematoxylin": (0.7, 1), "weak-eosin": (1, 0.7), "deep": (1.3, 1.3)}
RESCANS = (0.173, 0.253, 0.499, 0.5, 0.6)
CROPS = [(left, top) for left in (144, 544, 1136, 1536, 2144, 2544) for top in (144, 1344)]
CROP_PX, VIEW_PX = 400, 96
"""The cell network sees 24 µm to each side, so only cells that far inside a crop are compared."""


@pytest.fixture(scope="module")
def slides(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    tiles = [np.array(Image.open(data / f"nuclei/consep/images/{name}.jpg")) for name in FIELDS]
    scan = Image.fromarray(np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])]))
    images = {
        "original": (scan, 0.25),
        "rotated": (scan.transpose(Image.Transpose.ROTATE_90), 0.25),
        "mirrored": (scan.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 0.25),
    }
    for left, top in CROPS:
        images[f"crop-{left}-{top}"] = scan.crop((left, top, left + CROP_PX, top + CROP_PX)), 0.25
    for mpp in (*RESCANS, 1.0):
        size = [int(side * 0.25 / mpp) for side in scan.size]
        box = (0, 0, *(side * mpp / 0.25 for side in size))
        images[f"at-{mpp}"] = scan.resize(size, Image.Resampling.LANCZOS, box), mpp
    for name, strengths in STAININGS.items():
        images[name] = Image.fromarray(restained(np.asarray(scan), *strengths)), 0.25
    images["blurred"] = scan.filter(ImageFilter.GaussianBlur(1.5 / 0.25)), 0.25
    images["third-blurred"] = (partly := scan.copy()), 0.25
    partly.paste(images["blurred"][0].crop((0, 0, 1000, 2000)))
    for name, (image, _) in images.items():
        image.save(folder / f"{name}.tif")
    return {name: (folder / f"{name}.tif", mpp) for name, (_, mpp) in images.items()}


@pytest.fixture(scope="module")
def results(slides, tmp_path_factory):
    return analyze_all(tmp_path_factory.mktemp("results"), slides, "--workers", 2)


@pytest.mark.parametrize(("block_px", "limit"), [(1024, 0), (512, 0.005), (256, 0.005)])
def test_block_size_and_workers_hardly_change_a_cell(slides, results, tmp_path, block_px, limit):
    options = "--block-size", block_px, "--workers", 1
    again = analyze_all(tmp_path, {"again": slides["original"]}, *options)["again"]
    assert changed_share(again.cells, results["original"].cells) <= limit


@pytest.mark.parametrize("name", ["rotated", "mirrored", *(f"at-{mpp}" for mpp in RESCANS)])
def test_another_scan_keeps_the_count_and_the_lymphocyte_share(results, name):
    cells, original = results[name].cells, results["original"].cells
    assert len(cells) == pytest.approx(len(original), rel=0.03)
    assert share(cells, "lymphocyte") == pytest.approx(share(original, "lymphocyte"), abs=0.02)


@pytest.mark.parametrize("mpp", RESCANS)
def test_outlines_stay_on_their_nuclei_at_any_pixel_size(results, mpp):
    outlines = shapely.from_wkb(results[f"at-{mpp}"].cells["outline"])
    assert shapely.is_valid(outlines).all()
    moved = shapely.centroid(shapely.transform(outlines, lambda xy: xy * mpp / 0.25))
    original = shapely.points(results["original"].cells[["x", "y"]].to_numpy())
    nearest = original[shapely.STRtree(original).nearest(moved)]
    shifts_px = shapely.get_coordinates(moved) - shapely.get_coordinates(nearest)
    assert np.abs(np.median(shifts_px, axis=0)).max() < 0.1


@pytest.mark.parametrize("name", STAININGS)
def test_another_strength_of_stain_keeps_the_count_and_the_lymphocyte_share(results, name):
    cells, original = results[name].cells, results["original"].cells
    assert len(cells) == pytest.approx(len(original), rel=0.03)
    assert share(cells, "lymphocyte") == pytest.approx(share(original, "lymphocyte"), rel=0.15)


def test_a_scan_that_is_out_of_focus_gets_no_call(results):
    assert results["original"].report["provenance"]["slides"][0]["areas_mm2"]["out_of_focus"] == 0
    assert results["blurred"].report["pathotype"] == "not_evaluable"
    assert "out of focus" in results["blurred"].report["reasons"][0]


def test_a_part_that_is_out_of_focus_is_left_out_and_the_rest_is_read(results):
    partly, original = results["third-blurred"], results["original"]
    assert partly.report["quality"]["artefact_percent"] == pytest.approx(100 / 3, abs=8)
    assert (partly.cells["x"] < 1000).sum() < 0.3 * (original.cells["x"] < 1000).sum()
    sharp = [result.cells[result.cells["x"] > 1100] for result in (partly, original)]
    assert changed_share(*sharp) < 0.05


def test_a_coarse_scan_has_cells_but_no_call(results):
    coarse = results["at-1.0"]
    assert coarse.report["pathotype"] == "not_evaluable"
    assert coarse.report["plasma"]["percent"] is None
    assert len(coarse.cells) > 0.7 * len(results["original"].cells)


def test_a_cell_has_the_same_type_in_a_small_crop_as_in_its_slide(results):
    def inner(cells, left, top):
        cells = cells.assign(x=cells["x"] - left, y=cells["y"] - top)
        return cells[cells[["x", "y"]].sub(CROP_PX / 2).abs().max(axis=1) <= CROP_PX / 2 - VIEW_PX]

    changed, sizes = [], []
    for left, top in CROPS:
        cropped = inner(results[f"crop-{left}-{top}"].cells, 0, 0)
        whole = inner(results["original"].cells, left, top)
        changed.append(changed_share(cropped, whole, within_px=4))
        sizes.append(len(whole))
    assert sum(sizes) > 100
    assert np.average(changed, weights=sizes) <= 0.1
