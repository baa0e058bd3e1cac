import re

import pytest
from pypdf import PdfReader

from pathotyper.analysis import Biopsy
from tests.stages.reporting.test_page import spotted_scene, visible_text
from tests.support.synthetic import Scene, run_report


def publish(folder, scenes, **options):
    return run_report(folder, [scenes], pdf=True, **options)[1]


def pdf_text(folder):
    return " ".join(page.extract_text() for page in PdfReader(folder / "report.pdf").pages)


def squeezed(text):
    return re.sub(r"\s", "", text).casefold()


def test_pdf_is_made_only_on_request(tmp_path):
    assert not (run_report(tmp_path, [[Scene()]])[1] / "report.pdf").exists()


@pytest.mark.parametrize(
    ("scenes", "stain"),
    [([spotted_scene(), Scene()], "H&E"), ([spotted_scene(0)], "DAB"), ([Scene()], "H&E")],
)
def test_pdf_says_all_that_the_page_says(tmp_path, scenes, stain):
    folder = publish(tmp_path, scenes, stain=stain)
    page = re.sub(r"<label>.*</label>", "", (folder / "report.html").read_text("utf-8"))
    body = page.partition("</head>")[2]
    phrases = [visible_text(text) for text in re.split(r"<[^>]*>", body)]
    text = squeezed(pdf_text(folder))
    hidden = {"Artefact", "Fat"}  # The key to an overlay that is off.
    assert len(set(phrases)) > 30
    assert {phrase for phrase in phrases if squeezed(phrase) not in text} <= hidden


def test_pdf_holds_the_slide_and_each_portrait(tmp_path):
    folder = publish(tmp_path, [spotted_scene(plasma=25)])
    images = [
        image.image for page in PdfReader(folder / "report.pdf").pages for image in page.images
    ]
    portraits = [image.convert("RGB") for image in images if image.size == (56, 56)]
    assert max(image.width for image in images) > 1000
    assert len(portraits) >= 25
    for portrait in portraits:
        assert portrait.getpixel((28, 28)) == pytest.approx((255, 0, 0), abs=40)


def test_users_text_stays_text(tmp_path):
    subject = '#panic("x") *a* $b$ <c> \\ -- Жук'
    biopsy = Biopsy(subject=subject, visit="v" * 200, site="北京 서울 ไ")
    text = squeezed(pdf_text(publish(tmp_path, [Scene()], biopsy=biopsy)))
    assert squeezed(subject) in text
    assert "v" * 200 in text
    assert "北京서울[u+e44]" in text


def test_equal_inputs_give_equal_bytes_with_no_date(tmp_path):
    first, second = (publish(tmp_path / name, [spotted_scene()]) / "report.pdf" for name in "ab")
    assert first.read_bytes() == second.read_bytes()
    assert not re.search(rb"CreationDate|CreateDate|ModDate|ModifyDate", first.read_bytes())
