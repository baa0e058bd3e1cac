import csv
import socket

import pytest
import shapely
from click.testing import CliRunner

from pathotyper.cli import main
from tests.support.calls import User, picture
from tests.support.samples import drawn_slide, result
from tests.support.servers import HOST


def run(*arguments, key=None):
    return CliRunner().invoke(main, list(map(str, arguments)), env={"PATHOTYPER_KEY": key})


def test_manifest_gives_what_analyze_gives_and_a_bad_slide_fails_alone(embedded, tmp_path):
    drawn_slide(tmp_path / "good.tif", side_px=400)
    (tmp_path / "half.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 200, 400)))
    (tmp_path / "text.svs").write_text("text")
    (tmp_path / "cut.png").write_bytes(picture()[:300])
    manifest, user = tmp_path / "slides.csv", User(embedded)
    manifest.write_text("slide,subject,roi\ntext.svs,a,\ngood.tif,b,half.geojson\ncut.png,c,\n")
    run("analyze", manifest, "--mpp", 0.5, "--out", tmp_path / "here", "--workers", 1)
    for _ in range(2):
        options = "--mpp", 0.5, "--url", embedded.url, "--out", tmp_path / "there"
        done = run("submit", manifest, *options, key=user.key)
        assert done.exit_code == 1
        assert "text.svs: The file is damaged, or is not a slide" in done.stderr
        assert "cut.png: The PNG file is damaged" in done.stderr
    assert len(user.get("/v1/biopsies")["items"]) == 2

    def outputs(folder):
        with (folder / "summary.csv").open(encoding="utf-8-sig") as summary:
            files = ((folder / "good" / n).read_bytes() for n in ("report.json", "cells.parquet"))
            return list(csv.DictReader(summary)), result(*files)

    assert outputs(tmp_path / "there") == outputs(tmp_path / "here")


def test_summary_has_the_subject_as_given_and_then_as_corrected(embedded, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    user, options = User(embedded), ("--mpp", 0.5, "--url", embedded.url, "--out", tmp_path / "out")
    done = run("submit", tmp_path / "a.png", "--subject", "007", *options, key=user.key)
    assert done.exit_code == 0, done.output
    (biopsy,) = user.get("/v1/biopsies?subject=007")["items"]
    assert biopsy["id"] in done.output
    assert (tmp_path / "out/a/report.pdf").is_file()

    correction = {"subject": "008", "site": "york", "reason": "Typo"}
    assert user.call("PATCH", f"/v1/biopsies/{biopsy['id']}", json=correction).status == 200
    run("submit", tmp_path / "a.png", "--subject", "007", *options, key=user.key)
    with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as summary:
        assert [(r["subject"], r["site"]) for r in csv.DictReader(summary)] == [("008", "york")]


def test_withdrawn_biopsy_leaves_the_summary_though_the_manifest_no_longer_names_it(
    embedded, tmp_path
):
    user, manifest = User(embedded), tmp_path / "slides.csv"

    def submitted(**files):
        rows = (f"{file}.png,{subject},{subject}\n" for subject, file in files.items())
        manifest.write_text("slide,subject,biopsy\n" + "".join(rows))
        options = "--mpp", 0.5, "--url", embedded.url, "--out", tmp_path / "out"
        done = run("submit", manifest, *options, key=user.key)
        assert done.exit_code == 0, done.output
        with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as summary:
            return [row["biopsy"] for row in csv.DictReader(summary)]

    for name in ("wrong", "right", "other"):
        (tmp_path / f"{name}.png").write_bytes(picture())
    assert submitted(a="wrong", b="other") == ["a", "b"]
    (mistake,) = user.get("/v1/biopsies?subject=a")["items"]
    second_copy = user.reported(
        (tmp_path / "other.png").read_bytes(), subject="b", extra=[("name", "b")]
    )
    for path in (f"/v1/biopsies/{mistake['id']}", second_copy):
        assert user.call("POST", f"{path}/withdraw", json={"reason": "Mistake"}).status == 200
    assert submitted(a="right") == ["b", "a-2"]
    assert (tmp_path / "out/a/report.json").is_file()


@pytest.mark.parametrize(
    ("key", "listening", "cause"),
    [(None, True, "PATHOTYPER_KEY"), ("pt_0_0", True, "revoked"), ("pt_0_0", False, "No answer")],
)
def test_wrong_key_or_address_stops_it_with_one_line(embedded, tmp_path, key, listening, cause):
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(picture())
    with socket.socket() as deaf:
        deaf.bind((HOST, 0))
        url = embedded.url if listening else f"http://{HOST}:{deaf.getsockname()[1]}"
        done = run("submit", tmp_path, "--url", url, "--out", tmp_path / "out", key=key)
    assert done.exit_code == 1
    (line,) = done.output.splitlines()
    assert cause in line
