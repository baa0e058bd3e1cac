import json

import numpy as np
import pytest
import shapely
from PIL import Image
from pypdf import PdfReader

from pathotyper.analysis import SlideInput
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import BundleRejected
from pathotyper.geometry import Grid
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.slides import open_slide
from pathotyper.stages.tiling.survey import survey_slide
from tests.support.assay_runs import analyse
from tests.support.outlined import write_cells, write_shapes
from tests.support.stained import tissue


def report_of(image, folder, **options):
    outputs = analyse(image, folder, "cartilage", 0.5, models=[STARTERS / "nuclei"], **options)
    return json.loads((outputs / "report.json").read_bytes())


def test_without_a_bundle_it_names_the_commands_that_make_one():
    with pytest.raises(BundleRejected, match=r"pathotyper train nuclei .*pathotyper evaluate"):
        choose_protocol("cartilage")


def test_model_for_fluorescence_is_refused():
    with pytest.raises(BundleRejected, match="fluorescence"):
        choose_protocol("cartilage", [STARTERS / "fluorescence"])


def test_real_safranin_o_passes_and_is_not_h_and_e_where_it_shows_fast_green(data):
    def stain(path, assay):
        with open_slide(path, 0.5) as slide:
            given = SlideInput(sha256="", mpp=0.5, region_wkb=None)
            return survey_slide(slide, given, Grid(0.5, 1024, 48), load_assay(assay))[0].stain

    assert {stain(path, "cartilage") for path in data.glob("cartilage/*/*.tif")} == {"safranin O"}
    assert {stain(p, "synovium") for p in data.glob("cartilage/score-1-2/*.tif")} == {"safranin O"}


@pytest.mark.parametrize(
    ("pixels", "seen"),
    [(tissue(256, 256), "H&E"), (255 * (tissue(256, 256)[..., 0] < 150), "a fluorescence image")],
    ids=["H&E", "fluorescence"],
)
def test_another_kind_of_image_is_refused(tmp_path, pixels, seen):
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "other.png")
    report = report_of(tmp_path / "other.png", tmp_path)
    assert report["reasons"] == [f"The slide is not stained with safranin O: it looks like {seen}."]
    assert report["chondrocytes"] is None


def test_each_part_of_a_region_has_its_own_density(tmp_path):
    write_cells(tmp_path / "knee.png")
    parts = [(shapely.box(0, 0, 144, 36), None), (shapely.box(0, 72, 72, 144), None)]
    roi = write_shapes(tmp_path / "roi.geojson", [*parts, (shapely.box(108, 108, 144, 144), None)])
    report = report_of(tmp_path / "knee.png", tmp_path, roi=roi, pdf=True)
    found = report["chondrocytes"]
    assert sorted(region["count"] for region in found["regions"]) == [1, 4, 4]
    # One cell in each square of 18 µm.
    assert {each["per_mm2"] for each in (found, *found["regions"])} == {round(1 / 0.018**2, 1)}
    assert report["cells"]["by_type"] == {"chondrocyte": 9}
    assert (
        "3,086 per mm²" in PdfReader(tmp_path / "store/report/report.pdf").pages[0].extract_text()
    )


def test_large_image_without_a_region_gets_no_density(tmp_path):
    write_cells(tmp_path / "knee.png")
    slide = Image.new("RGB", (4200, 1000), "white")
    slide.paste(Image.open(tmp_path / "knee.png"), (100, 100))
    slide.save(tmp_path / "knee.png")
    report = report_of(tmp_path / "knee.png", tmp_path)
    assert report["chondrocytes"]["count"] >= 16
    assert report["chondrocytes"]["per_mm2"] is report["cells"]["per_mm2"] is None
