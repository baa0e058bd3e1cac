import base64
import html
import io
import re

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw
from scipy.stats import kstest

from pathotyper.analysis import Biopsy
from pathotyper.geometry import Box
from pathotyper.stages.reporting.figures.gallery import choose_cells
from pathotyper.stages.reporting.figures.gauge import draw_gauge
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
    ("scene", "reason", "step"),
    [
        (Scene(), "No tissue was found", "Check that the scan"),
        (spotted_scene(0), "DAB immunostain", "Check that this is the right slide"),
    ],
)
def test_not_evaluable_page_says_why_and_shows_no_percentage(tmp_path, scene, reason, step):
    text = visible_text(page(tmp_path, scene, stain="DAB"))
    assert "Not evaluable" in text
    assert reason in text
    assert f"Next step {step}" in text
    assert re.findall(r"[\d.]+%", text) == ["0.82%"]


@pytest.mark.parametrize(("plasma", "shown"), [(20, 20), (60, 27)])
def test_every_portrait_is_centred_on_a_plasma_cell(tmp_path, plasma, shown):
    markup = page(tmp_path, spotted_scene(plasma), block_px=256)
    assert ("The surest plasma cells" in markup) == (shown < plasma)
    portraits = re.findall(r'base64,([^"]*)" alt="A cell called plasma"', markup)
    assert len(portraits) == shown
    for portrait in portraits:
        image = Image.open(io.BytesIO(base64.b64decode(portrait)))
        assert image.size == (56, 56)
        assert image.getpixel((28, 28)) == pytest.approx((255, 0, 0), abs=40)


def test_gallery_has_the_surest_cells_and_a_sample_that_ignores_confidence():
    probabilities = np.random.default_rng(1).permutation(1000) / 1000
    surest, sample = choose_cells(probabilities)
    assert probabilities[surest] == pytest.approx(np.arange(999, 990, -1) / 1000)
    assert len(set(sample)) == 18
    assert kstest(probabilities[sample], "uniform").pvalue > 0.05


def test_first_screen_gives_the_reports_reason_doubt_and_next_step(tmp_path):
    report, folder = run_report(tmp_path, [[spotted_scene()]])
    text = visible_text((folder / "report.html").read_text("utf-8"))
    said = f"{report['reasons'][0]} How sure {report['doubt']} Next step {report['next_step']}"
    assert said in text[:1000]


def test_gauge_has_one_scale_whatever_it_shows():
    low, high = draw_gauge(0.1, (0, 0.2), 0.82), draw_gauge(40, (30, 50), 0.82)
    assert (low.ticks, low.threshold) == (high.ticks, high.threshold)
    assert (low.estimate, high.low) == (low.ticks["0.1%"], low.ticks["30%"])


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
