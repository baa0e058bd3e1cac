import base64
import html
import io
import re

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from pathotyper.analysis import Biopsy
from pathotyper.geometry import Box
from pathotyper.stages.reporting.figures.gallery import sample_cells
from pathotyper.stages.reporting.figures.marks import Canvas
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from tests.support.synthetic import Scene, build_workspace, run_report, scatter

TISSUE = shapely.box(50, 50, 550, 450)


def page(folder, scene, **options):
    return (run_report(folder, [[scene]], **options)[1] / "report.html").read_text("utf-8")


def visible_text(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", markup)).split())


def spotted_scene(plasma=60):
    """White, with a red spot on each plasma cell."""
    centres, called = scatter(TISSUE.bounds, {"plasma": plasma, "stromal": 1200 - plasma})
    image = Image.new("RGB", (1200, 1000), "white")
    for centre in centres[:plasma]:
        ImageDraw.Draw(image).circle(tuple(2 * centre), 6, "red")
    return Scene([TISSUE], centres, called, image=image)


def test_page_leads_with_the_percentage_threshold_and_result(tmp_path):
    text = visible_text(page(tmp_path, spotted_scene()))
    assert re.search(r"Plasma cells 5\.00% .* Threshold 0\.82% .* Result Indeterminate", text[:300])
    assert "not a medical device" in text


def test_page_needs_no_network_and_shows_the_users_text_as_text(tmp_path):
    subject = '<script src="x">&'
    markup = page(tmp_path, spotted_scene(), biopsy=Biopsy(subject=subject))
    assert subject in visible_text(markup)
    assert not re.search(r'<script|<link|url\(|https?:|src="(?!data:)', markup)


@pytest.mark.parametrize(
    ("scene", "reason"), [(Scene(), "No tissue was found"), (spotted_scene(0), "DAB immunostain")]
)
def test_not_evaluable_page_says_why_and_shows_no_percentage(tmp_path, scene, reason):
    text = visible_text(page(tmp_path, scene, stain="DAB"))
    assert "Not evaluable" in text
    assert reason in text
    assert re.findall(r"[\d.]+%", text) == ["0.82%"]


def test_every_portrait_is_centred_on_a_plasma_cell(tmp_path):
    markup = page(tmp_path, spotted_scene(plasma=30), block_px=256)
    portraits = re.findall(r'base64,([^"]*)" alt="A cell called plasma"', markup)
    assert len(portraits) == 30
    for portrait in portraits:
        image = Image.open(io.BytesIO(base64.b64decode(portrait)))
        assert image.size == (56, 56)
        assert image.getpixel((28, 28)) == pytest.approx((255, 0, 0), abs=40)


def test_gallery_samples_blocks_by_their_cells_and_decodes_few():
    blocks = np.r_[np.zeros(1000, int), 1 + np.arange(1000) // 10]
    sample = sample_cells(blocks)
    assert len(set(sample)) == 36
    assert np.mean(blocks[sample] == 0) == 0.5
    assert len(set(blocks[sample])) <= 12


@pytest.mark.parametrize("scale", [1, 0.4])
def test_picture_across_block_seams_puts_pixels_where_they_belong(tmp_path, scale):
    image = Image.new("RGB", (1200, 1000), "white")
    image.paste("black", (480, 230, 560, 290))
    workspace = build_workspace(tmp_path, [[Scene([TISSUE], image=image)]], block_px=256)
    rows, columns = np.nonzero(
        ScenePixels(workspace, 0, 0).read(Box(400, 200, 700, 400), scale)[..., 1] < 128
    )
    found = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert found == pytest.approx(np.array([80, 30, 160, 90]) * scale, abs=0.5)


def test_marks_and_scale_bar_match_the_picture():
    canvas = Canvas(Box(100, 200, 1100, 700), mpp=0.5)
    square = shapely.Polygon([(50, 100), (300, 100), (300, 350), (50, 350)])
    assert canvas.size == (2000, 1000)
    assert canvas.path([square]) == "M0 0 1000 0 1000 1000 0 1000 0 0Z"
    assert canvas.place((300, 350)) == (50, 100)
    assert canvas.scale_bar == ("100 µm", 20)
