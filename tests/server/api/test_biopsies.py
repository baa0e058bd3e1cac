import hashlib
import io
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
import shapely

from tests.support.calls import User, picture, problem
from tests.support.samples import drawn_slide, until
from tests.support.slide_files import PINK, flat, write_mrxs


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def test_post_gives_an_id_and_in_the_end_every_file(user):
    slide = picture()
    response = user.post(slide, subject=" 007 ", visit="", sha256=sha256(slide).upper())
    path = response.headers["Location"]
    assert (response.status, path) == (202, f"/v1/biopsies/{response.json()['id']}")
    state = user.ended(path)
    assert (state["status"], state["progress"], state["error"]) == ("succeeded", 1, None)
    assert (state["subject"], state["visit"]) == ("007", None)
    assert user.get(f"{path}/report")["provenance"]["slides"][0]["sha256"] == sha256(slide)
    (version,) = user.get(f"{path}/versions")["items"]
    assert version["report_sha256"] == sha256(user.call("GET", f"{path}/report").data)
    for name, start, kind in [
        ("report.html", b"<!doctype html", "text/html; charset=utf-8"),
        ("report.pdf", b"%PDF", "application/pdf"),
        ("cells.parquet", b"PAR1", "application/vnd.apache.parquet"),
        ("cells.geojson", b"{", "application/geo+json"),
    ]:
        file = user.call("GET", f"{path}/{name}")
        assert file.data.lstrip().startswith(start)
        assert (file.headers["Content-Type"], len(file.data)) == (kind, version["files"][name])
        assert file.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "script" not in file.headers["Content-Security-Policy"]
        assert user.call("GET", f"{path}/versions/1/files/{name}").data == file.data


def test_each_slide_has_its_own_pixel_size_and_outlines(local_user):
    slides = picture(), picture()
    path = local_user.reported(*slides, mpp=None, extra=[("mpp", "0.25"), ("mpp", "0.5")])
    details = local_user.get(f"{path}/report")["provenance"]["slides"]
    assert [d["sha256"] for d in details] == list(map(sha256, slides))
    assert [d["mpp"] for d in details] == [0.25, 0.5]
    assert "cells-2.geojson" in problem(local_user.call("GET", f"{path}/cells.geojson"), 404)
    assert local_user.get(f"{path}/versions/1/files/cells-2.geojson")["type"] == "FeatureCollection"


def test_only_the_region_is_analysed(user, tmp_path):
    slide = drawn_slide(tmp_path / "a.tif", side_px=400).read_bytes()
    region = "Jane Doe.geojson", shapely.to_geojson(shapely.box(0, 0, 200, 400))
    cells = user.call("GET", f"{user.reported(slide, region=region)}/cells.parquet")
    assert 150 < max(pq.read_table(io.BytesIO(cells.data))["x"].to_pylist()) <= 200


def test_zip_carries_a_slide_of_several_files(user, tmp_path):
    (tmp_path / "in").mkdir()
    write_mrxs(tmp_path / "in/Jane Doe.mrxs", {(1, 1): flat(PINK, 64, 64)})
    shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in")
    path = user.reported((tmp_path / "a.zip").read_bytes(), name="Jane Doe.zip")
    assert user.get(f"{path}/report")["provenance"]["slides"][0]["format"] == "MRXS"


def test_upload_resumes_where_the_server_says(user):
    slide = picture()
    upload = user.begin(len(slide))
    body = {"slides": [{"upload": upload.rpartition("/")[2], "mpp": 0.5, "sha256": sha256(slide)}]}
    user.append(upload, 0, slide[:100])
    assert "100 of its" in problem(user.call("POST", "/v1/biopsies", json=body), 409)
    assert "byte 100" in problem(user.append(upload, 0, slide), 409)
    user.append(upload, user.get(upload)["received_bytes"], slide[100:])
    path = user.call("POST", "/v1/biopsies", json=body).headers["Location"]
    assert user.ended(path)["status"] == "succeeded"
    problem(user.call("GET", upload), 404)


@pytest.mark.parametrize("form", ["multipart", "json"])
def test_same_request_at_once_gives_one_biopsy(user, form):
    slide = picture()
    body = {"slides": [{"upload": user.upload(slide), "mpp": 0.5}]}

    def post(number):
        if form == "multipart":
            return user.post(slide, name=f"{number}.png", once="k")
        return user.call("POST", "/v1/biopsies", {"Idempotency-Key": "k"}, json=body)

    with ThreadPoolExecutor(8) as pool:
        responses = [*pool.map(post, range(8)), post(8)]
    assert [response.status for response in responses] == [202] * 9
    (biopsy,) = user.get("/v1/biopsies")["items"]
    assert {response.json()["id"] for response in responses} == {biopsy["id"]}


def test_idempotency_key_with_another_body_is_refused(user):
    slide = picture()
    user.accepted(slide, once="k")
    region = "a.json", shapely.to_geojson(shapely.box(0, 0, 9, 9))
    for change in ({"visit": "2"}, {"mpp": "0.25"}, {"region": region}):
        assert "Idempotency-Key" in problem(user.post(slide, once="k", **change), 422)
    assert "Idempotency-Key" in problem(user.post(picture(), once="k"), 422)
    assert len(user.get("/v1/biopsies")["items"]) == 1


def test_slide_cannot_have_two_subjects(user):
    slide = picture()
    user.accepted(slide, subject="a")
    assert "another subject" in problem(user.post(slide, subject="b"), 409)


def test_pages_hold_each_match_once_and_the_newest_first(user):
    paths = [user.accepted(visit=visit) for visit in "ababa"]
    first = user.get("/v1/biopsies?visit=a&limit=2")
    last = user.get(f"/v1/biopsies?visit=a&limit=2&cursor={first['next_cursor']}")
    assert [f"/v1/biopsies/{b['id']}" for b in first["items"] + last["items"]] == paths[::-2]
    assert last["next_cursor"] is None
    for query in ("cursor=x", "limit=0", "status=done", "subjekt=a", "visit=a&visit=b"):
        problem(user.call("GET", f"/v1/biopsies?{query}"), 422)


def test_cancelled_analysis_has_no_report_until_it_is_retried(user, tmp_path):
    path = user.accepted(drawn_slide(tmp_path / "a.tif").read_bytes())
    assert user.call("POST", f"{path}/cancel").json()["status"] == "cancelled"
    assert "cancelled" in problem(user.call("GET", f"{path}/report"), 409)
    assert user.call("POST", f"{path}/retry").status == 202
    assert user.ended(path)["status"] == "succeeded"
    for action in ("cancel", "retry"):
        problem(user.call("POST", f"{path}/{action}"), 409)


def test_failed_analysis_names_its_cause(local_user):
    state = local_user.ended(local_user.accepted(picture()[:300]))
    assert state["status"] == "failed"
    assert "damaged" in state["error"]


def test_correction_makes_a_version_and_leaves_the_first(user):
    path = user.reported(subject="a", visit="1")
    first = user.call("GET", f"{path}/report").data
    assert "reason" in problem(user.call("PATCH", path, json={"subject": "b"}), 422)
    assert user.call("PATCH", path, json={"subject": "b", "reason": "Typo"}).status == 200
    assert user.ended(path)["version"] == 2
    second = user.get(f"{path}/report")
    assert (second["biopsy"]["subject"], second["biopsy"]["visit"]) == ("b", "1")
    assert user.call("GET", f"{path}/report?version=1").data == first
    (entry,) = (e for e in user.get(f"{path}/audit")["items"] if e["action"] == "biopsy.corrected")
    assert entry["details"] == {"reason": "Typo", "subject": {"from": "a", "to": "b"}}
    assert entry["actor"].startswith("ada")


def test_reanalysis_does_not_displace_a_signed_version(user):
    path = user.reported()
    assert user.call("POST", f"{path}/versions/1/sign").status == 202
    user.ended(path)
    assert user.call("POST", f"{path}/reanalyse").status == 202
    assert user.ended(path)["latest_version"] == 3
    assert [user.get(f"{path}/report{q}")["version"] for q in ("", "?version=3")] == [2, 3]


def test_deleted_biopsy_leaves_only_its_trail(user, deployment):
    path = user.reported()
    objects = deployment.records.store.within(path.removeprefix("/v1/"))
    assert objects.keys()
    assert user.call("DELETE", f"{path}?reason=Withdrawn").status == 204
    problem(user.call("GET", path), 404)
    until(lambda: not objects.keys())
    page = user.get("/v1/audit?limit=4")
    (last,) = user.get(f"/v1/audit?offset={page['next_offset']}")["items"]
    assert (last["action"], last["details"]) == ("biopsy.deleted", {"reason": "Withdrawn"})


def test_study_shows_the_models_of_its_reports_and_no_secret(local_user):
    study = local_user.get("/v1/study")
    bundles = local_user.get(f"{local_user.reported()}/report")["provenance"]["bundles"]
    assert study["pin"]["bundle_hashes"] == {kind: b["sha256"] for kind, b in bundles.items()}
    assert "whsec" not in json.dumps(study)


def test_no_file_name_reaches_the_database_a_log_or_a_metric(embedded):
    user = User(embedded)
    user.reported(name="Zebedee.png", once="Zebedee.png")
    answers = [
        user.post(b"text", name="Zebedee.Zebedee"),
        user.post(extra=[("Zebedee.png", ("Zebedee.png", b"x"))]),
        user.post(extra=[("slide", "Zebedee.png")]),
        user.call("GET", "/v1/biopsies/Zebedee.png?slide=Zebedee.png"),
        user.call("ZEBEDEE", "/Zebedee.png"),
        user.call("GET", "/metrics"),
    ]
    # Closing these files here would drop the locks of this process's own SQLite connections.
    files = embedded.folder.glob("data/records.sqlite*")
    kept = [subprocess.check_output(["cat", file]) for file in files]
    assert kept
    for text in [*kept, embedded.log("serve").encode(), *(answer.data for answer in answers)]:
        assert b"zebedee" not in text.lower()
    assert b'method="GET",route="/v1/biopsies/{id}",status="404"' in answers[-1].data
    assert b"pathotyper_database_up 1.0" in answers[-1].data
