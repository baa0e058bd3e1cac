import io
import json
import shutil
import zipfile

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.server.studies.studies import repin_study
from tests.support.calls import User, problem
from tests.support.classroom import ODD_TYPES, Model, cells_of, places
from tests.support.knee import DISC_UM, draw_knee, write_knee_bundle


def test_untyped_assay_is_taught_published_pinned_and_reanalysed(deployment, tmp_path):
    user, records = User(deployment, user="Reviewer A"), deployment.records
    knee = write_knee_bundle(tmp_path / "knee")
    repin_study(records, user.study, "Knees", assay="mouse-knee", also=True, models=[knee])

    def post(scale):
        slide = draw_knee(tmp_path / "knee.png", 0.5, scale).read_bytes()
        return user.reported(slide, assay="mouse-knee", subject=str(scale)).rpartition("/")[2]

    def side_of(cell):
        return ODD_TYPES[cell["x"] * 0.5 > DISC_UM[0]]

    biopsies = [post(0.6)]
    model = Model.new(user, ODD_TYPES, assay="mouse-knee")
    model.label(model.batch("random", 6), side_of, "random")
    model.run("map")
    points = model.get("/map")["items"]
    assert len(points) == len(cells_of(user, *biopsies)) == 12
    assert places(point for point in points if point["type"]) == places(model.labels())
    assert "2 more subjects" in problem(model.call("POST", "/jobs/publish"), 409)

    biopsies += [post(0.62), post(0.64)]
    cells = cells_of(user, *biopsies)
    assert set(cells.cell_type) == {"untyped"}
    model.label(cells, side_of)
    model.run("publish")
    (published,) = model.get("/versions")["items"]
    assert (published["version"], published["pinned"]) == (1, False)
    page = model.call("GET", "/versions/1/assessment.html").data.decode()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    zipfile.ZipFile(io.BytesIO(model.call("GET", "/versions/1/bundle.zip").data)).extractall(
        tmp_path / "cells"
    )
    protocol = choose_protocol("mouse-knee", [knee, tmp_path / "cells"])
    assert protocol.models.cells.sha256 == published["bundle_sha256"]

    before = user.get("/v1/study")
    assert user.get("/v1/study/outdated")["items"] == []
    model.post("/versions/1/pin", reason="Our own")
    assert user.get("/v1/study")["pin"] == before["pin"]
    entry = user.get("/v1/audit?limit=1000")["items"][-1]
    assert (entry["action"], entry["actor"][:10]) == ("study.pinned", "Reviewer A")
    started = user.call("POST", "/v1/study/reanalyse").json()["items"]
    assert {biopsy["id"] for biopsy in started} <= set(biopsies)
    assert [user.ended(biopsy)["version"] for biopsy in biopsies] == [2, 2, 2]
    assert set(cells_of(user, *biopsies).cell_type) <= set(ODD_TYPES)
    assert user.get("/v1/study/outdated")["items"] == []
    assert len(model.labels()) == 36

    assert [each["kind"] for each in user.get("/v1/models")["in_use"]] == ["starter", "published"]
    back = {"assay": "mouse-knee", "reason": "Untyped again"}
    problem(user.colleague(site="A").call("POST", "/v1/study/starter", json=back), 403)
    assert user.call("POST", "/v1/study/starter", json=back).status == 204
    assert user.get("/v1/study") == before


def test_slide_that_was_uploaded_twice_is_one_subjects(deployment, tmp_path):
    user, knee = User(deployment), write_knee_bundle(tmp_path / "knee")
    repin_study(deployment.records, user.study, "Knees", assay="mouse-knee", models=[knee])
    slide = draw_knee(tmp_path / "k.png", 0.5, 0.6).read_bytes()
    biopsies = [user.reported(slide).rpartition("/")[2] for _ in range(2)]
    model = Model.new(user)
    model.label(cells_of(user, *biopsies), "small")
    assert model.get()["needs"]["subjects"] == 2


def test_labels_outlast_a_new_nucleus_model(embedded, tmp_path):
    user, knee = User(embedded), write_knee_bundle(tmp_path / "knee")
    repin_study(embedded.records, user.study, "Knees", assay="mouse-knee", models=[knee])
    biopsy = user.reported(draw_knee(tmp_path / "k.png", 0.5, 0.6).read_bytes()).rpartition("/")[2]
    model, old = Model.new(user), cells_of(user, biopsy)
    model.label(old.iloc[:8], lambda cell: ["small", "large"][cell["cell_id"] % 2])
    labelled = places(model.labels())

    nuclei = shutil.copytree(STARTERS / "nuclei", tmp_path / "nuclei")
    manifest = json.loads((nuclei / "manifest.json").read_text())
    manifest["decoding"]["foreground"] += 0.2
    (nuclei / "manifest.json").write_text(json.dumps(manifest))
    assert open_bundle(nuclei).sha256 != open_bundle(STARTERS / "nuclei").sha256
    repin_study(embedded.records, user.study, "Tighter outlines", models=[nuclei])
    assert model.get()["outdated_biopsies"] == 1
    model.label(old.iloc[8:9], "small")
    user.call("POST", "/v1/study/reanalyse")
    user.ended(biopsy)
    new = cells_of(user, biopsy)
    assert not new[["x", "y"]].round(2).equals(old[["x", "y"]].round(2))

    model.run("round")
    assert len(model.batch()) == len(new) - 9
    model.label(new, "small")
    assert len(model.labels()) == len(new)
    assert labelled <= places(model.labels())
