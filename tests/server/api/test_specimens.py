"""A specimen's identity, blocks and withdrawal, as a program sees them."""

import csv
import json

from click.testing import CliRunner
from sqlalchemy import select

from pathotyper.cli import main
from pathotyper.client import Client, Slide
from pathotyper.server.biopsies.withdrawing import withdraw_biopsy
from pathotyper.server.db.tables import deliveries
from tests.support.calls import picture, problem
from tests.support.records import finish, submit, tuned

IDENTITY = {"name": "K-1", "accession": "H24-007", "collected": "2024-03-25"}


def ids(user, path, column="id"):
    return [item[column] for item in user.get(path)["items"]]


def test_manifest_reaches_the_search_the_report_and_the_table(local_user, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.png").write_bytes(picture())
    (tmp_path / "m.csv").write_text(
        "slide;Biopsy;Block;Accession;Collected\n"
        "a.png;K-1;A;H24-007;25/03/2024\nb.png;K-1;B;;\nc.png;;;;\n"
    )
    user, client = local_user, Client(local_user.deployment.url, local_user.key)

    def summary():
        options = "--mpp", "0.5", "--url", user.deployment.url, "--out", str(tmp_path / "out")
        arguments = ["submit", str(tmp_path / "m.csv"), *options]
        done = CliRunner().invoke(main, arguments, env={"PATHOTYPER_KEY": user.key})
        assert done.exit_code == 0, done.output
        with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as stream:
            return list(csv.DictReader(stream))

    row, unnamed = summary()
    assert row.items() >= (IDENTITY | {"blocks": "A; B"}).items()
    assert unnamed["name"] == ""  # a file's name stays on this machine
    (found,) = client.biopsies(accession="H24-007")
    for query in ("search=h24-0", "search=2024-03-25", "name=K-1"):
        assert ids(user, f"/v1/biopsies?{query}") == [found.id]
    report = client.report(found.id)
    assert report["biopsy"].items() >= IDENTITY.items()
    assert [slide["block"] for slide in report["provenance"]["slides"]] == ["A", "B"]
    (result,) = (each for each in client.results() if each["biopsy"] == found.id)
    assert result.items() >= (IDENTITY | {"blocks": "A; B"}).items()
    assert client.submit(*(Slide(tmp_path / f"{name}.png", 0.5) for name in "ab")).id == found.id

    client.withdraw(found.id, "Consent was withdrawn")
    assert [(r["biopsy"], r["status"], r["cells"]) for r in summary()] == [
        ("K-1", "withdrawn", ""),
        ("c", "succeeded", "0"),
    ]
    assert len(ids(user, "/v1/biopsies")) == 2


def test_form_takes_a_block_for_each_slide_and_refuses_what_is_unclear(local_user):
    def blocks(*names):
        return [("block", name) for name in names]

    assert "once for each" in problem(local_user.post(extra=blocks("A", "B")), 422)
    assert "could be" in problem(local_user.post(collected="01/02/2024"), 422)
    pair = picture(), picture()
    path = local_user.reported(*pair, once="k", extra=blocks("A", "B"))
    slides = local_user.get(f"{path}/report")["provenance"]["slides"]
    assert [slide["block"] for slide in slides] == ["A", "B"]
    problem(local_user.post(*pair, once="k", extra=blocks("A")), 422)
    half = [{"upload": local_user.upload(picture()), "mpp": 0.5, "block": b} for b in ("A", None)]
    refused = local_user.call("POST", "/v1/biopsies", json={"slides": half})
    assert "Slide 2 of the biopsy has no block" in problem(refused, 422)


def test_withdrawn_biopsy_stays_on_record_but_out_of_use(local_user):
    user, scan, reason = local_user, picture(), {"reason": "Another patient's"}
    submitter, reader = user.colleague("submitter"), user.colleague("reader", user="bo")
    path = user.reported(scan, subject="S1", visit="week 0")
    own = [path.rpartition("/")[2]]
    assert own[0] in problem(user.post(scan, subject="S1", visit="week 16"), 409)
    assert user.call("POST", f"{path}/versions/1/sign", json={}).status == 202
    assert user.ended(path)["signed"]
    problem(submitter.call("POST", f"{path}/withdraw", json=reason), 403)
    problem(user.call("POST", f"{path}/withdraw", json={"reason": " "}), 422)

    for _ in range(2):
        state = user.call("POST", f"{path}/withdraw", json=reason).json()
        assert state["withdrawn_reason"] == reason["reason"]
    assert ids(user, "/v1/results") == ids(user, "/v1/biopsies?withdrawn=false") == []
    assert reader.get("/v1/reads/queue")["biopsy_ids"] == []
    assert ids(user, "/v1/biopsies") == ids(user, "/v1/biopsies?withdrawn=true") == own
    assert user.get(f"{path}/report")["version"] == 2
    for refused in (
        user.call("POST", f"{path}/reanalyse", json={}),
        user.call("PATCH", path, json=reason | {"batch": "2"}),
        reader.call("POST", f"{path}/read", json={"pathotype": "diffuse"}),
    ):
        assert "withdrawn" in problem(refused, 409)

    assert user.call("POST", f"{path}/reinstate", json=reason).json()["withdrawn_at"] is None
    assert ids(user, "/v1/results", "biopsy") == own
    assert ids(user, f"{path}/audit", "action")[-2:] == ["biopsy.withdrawn", "biopsy.reinstated"]
    assert "signed" in problem(user.call("DELETE", path), 422)
    assert user.call("DELETE", f"{path}?reason=Consent").status == 204


def test_webhooks_say_which_specimen(records, admin, slide):
    records = tuned(records, webhook_hosts={"127.0.0.1"})
    biopsy = submit(records, admin, slide, callback_url="http://127.0.0.1/never-called", **IDENTITY)
    finish(records)
    withdraw_biopsy(records, admin, biopsy.id, "Skin")
    with records.database.reading() as connection:
        bodies = connection.scalars(select(deliveries.c.body).order_by(deliveries.c.created_at))
        created, withdrawn = map(json.loads, bodies)
    assert created["data"]["biopsy"].items() >= IDENTITY.items()
    assert (withdrawn["type"], withdrawn["data"]["reason"]) == ("biopsy.withdrawn", "Skin")
