"""Each refusal is a problem document, and leaves nothing behind."""

import io
import zipfile

import numpy as np
import pytest
import tifffile
import urllib3

from tests.support.calls import User, answer_on, picture, problem
from tests.support.slide_files import PINK, flat, write_dicom, write_png_claiming


@pytest.fixture(scope="module")
def sender(deployment):
    return User(deployment)


@pytest.fixture(autouse=True)
def nothing_is_stored(sender, deployment):
    def slides():
        keys = deployment.records.store.within("biopsies").keys()
        return {key for key in keys if key.split("/")[1] == "slides"}

    before = slides()
    yield
    assert slides() <= before
    assert sender.get("/v1/biopsies")["items"] == []
    assert not list(deployment.folder.glob("data/incoming/*"))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def form():
    body, kind = urllib3.encode_multipart_formdata({"mpp": "0.5", "slide": ("a.png", picture())})
    return {"Content-Type": kind}, body


@pytest.mark.parametrize("missing_bytes", [1, 60, 1000])
def test_post_that_is_cut_off(sender, missing_bytes):
    headers, body = form()
    headers["Content-Length"] = len(body)
    connection = sender.start("POST", "/v1/biopsies", headers, body[:-missing_bytes])
    assert "cut off" in problem(answer_on(connection), 400)


def test_chunked_post_without_its_last_chunk(sender):
    headers, body = form()
    headers["Transfer-Encoding"] = "chunked"
    connection = sender.start("POST", "/v1/biopsies", headers, b"%x\r\n%b\r\n" % (len(body), body))
    assert "cut off" in problem(answer_on(connection), 400)


def test_form_that_ends_early_within_a_whole_request(sender):
    headers, body = form()
    response = sender.call("POST", "/v1/biopsies", headers, body=body[:-60])
    assert "incomplete" in problem(response, 400)


def test_chunk_that_is_cut_off(sender, deployment):
    upload, headers = sender.begin(100), {"Upload-Offset": 0, "Content-Length": 100}
    problem(answer_on(sender.start("PATCH", upload, headers, bytes(99))), 400)
    assert sender.get(upload)["received_bytes"] == 0
    assert not deployment.records.store.within(upload.removeprefix("/v1/")).keys()


def test_wrong_checksum(sender):
    assert "checksum" in problem(sender.post(sha256="0" * 64), 422)
    slides = [{"upload": sender.upload(picture()), "mpp": 0.5, "sha256": "0" * 64}]
    assert "checksum" in problem(sender.call("POST", "/v1/biopsies", json={"slides": slides}), 422)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"subject,visit\n", "not a slide"),
        (lambda: b"II*\0" + bytes(range(256)), "TIFF"),
        (lambda: zipped({"notes.txt": "x"}), "0 slides"),
        (lambda: zipped({"a.png": picture(), "b.png": picture()}), "2 slides"),
        (lambda: zipped({"a.png": picture()})[:-30], "damaged"),
        (lambda: zipped({"../Jane.png": picture()}), "outside"),
        (lambda: zipped({"/Jane.png": picture()}), "outside"),
        (lambda: zipped({"a.png": picture(), "..\\Jane.txt": "x"}), "outside"),
        (lambda: zipped({"a.png": picture() + bytes(70 * 2**20)}), "expands"),
        (lambda: zipped({"a.png": picture()}, zipfile.ZIP_BZIP2), "Deflate"),
        (lambda: zipped({"Jane": "x", "Jane/a.png": picture()}), "damaged"),
    ],
)
def test_file_that_is_no_usable_slide(sender, content, cause):
    detail = problem(sender.post(picture(), content()), 422)
    assert detail.startswith("Slide 2: ")
    assert cause in detail


def test_header_that_claims_a_trillion_pixels(sender, tmp_path):
    write_png_claiming(tmp_path / "a.png", 10**6, 10**6)
    # Every one of its tiles is listed, as empty, so nothing but its size is wrong.
    tiles = (b"" for _ in range(125**2))
    layout = {"shape": (10**6, 10**6, 3), "dtype": np.uint8, "tile": (8000, 8000)}
    tifffile.imwrite(tmp_path / "a.tif", tiles, compression="zlib", photometric="rgb", **layout)
    for name in ("a.png", "a.tif"):
        assert "1,000,000 × 1,000,000" in problem(sender.post((tmp_path / name).read_bytes()), 422)


def test_slide_with_no_pixel_size(sender):
    detail = problem(sender.post(mpp=None), 422)
    assert "`mpp` field" in detail
    assert "--mpp" not in detail


def test_part_of_a_slide_of_several_files(sender, tmp_path):
    assert "MRXS" in problem(sender.post(name="Jane Doe.MRXS"), 422)
    for name, side in (("a", 64), ("b", 32)):
        write_dicom(tmp_path / name, flat(PINK, side, side), 32 / side)
    levels = [(tmp_path / name).read_bytes() for name in "ab"]
    assert "one zip" in problem(sender.post(*levels), 422)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"mpp": "0,25"}, "mpp"),
        ({"mpp": "nan"}, "mpp"),
        ({"mpp": "72"}, "mpp"),
        ({"extra": [("mpp", "0.25")]}, "once for each slide"),
        ({"subjekt": "a"}, "subjekt: There is no such field"),
        ({"subject": "a", "extra": [("subject", "b")]}, "subject"),
        ({"subject": "a\0b"}, "subject"),
        ({"subject": "Müller".encode("latin-1")}, "UTF-8"),
        ({"extra": [("slide", "Jane Doe.svs")]}, "put @ before"),
        ({"region": ("Jane.geojson", b"{")}, "annotation file"),
        ({"assay": "liver"}, "synovium"),
        ({"callback_url": "http://not-allowed.invalid/"}, "not allowed"),
    ],
)
def test_bad_field(sender, fields, cause):
    assert cause in problem(sender.post(**fields), 422)


@pytest.mark.parametrize(
    ("kind", "body", "status"),
    [
        ("application/json", b'{"slides": [', 400),
        ("application/json", b"[" * 100_000, 400),
        ("application/json", b'"{}"', 400),
        ("application/json", b'{"subject": "\xfc"}', 400),
        ("application/json", b'{"slides": [{"upload": "a", "mpp": true}]}', 422),
        ("application/json", b'{"slides": [{"upload": "a"}], "visit": "1", "visit": "2"}', 400),
        ("application/json", b" " * (4 * 2**20 + 1), 413),
        ("application/json", b"", 422),
        ("image/png", b"\x89PNG", 415),
        ("multipart/form-data", b"x", 400),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_body(sender, kind, body, status):
    problem(sender.call("POST", "/v1/biopsies", {"Content-Type": kind}, body=body), status)


def test_errors_of_the_framework_and_the_server_are_problem_documents_too(sender):
    problem(sender.call("GET", "/nowhere"), 404)
    problem(wrong := sender.call("PUT", "/v1/biopsies"), 405)
    assert "POST" in wrong.headers["Allow"]
    problem(sender.call("GET", "/v1/biopsies?subject=" + "a" * 9000), 414)
    problem(sender.call("GET", "/healthz", {"X-Long": "a" * 9000}), 431)
    problem(answer_on(sender.start("GET", "/ Jane Doe", {}, b"")), 400)
