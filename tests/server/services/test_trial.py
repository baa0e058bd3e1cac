"""A trial of two sites and two visits on the real servers, from its first biopsy to its archive."""

import csv
import hashlib
import io
import json
import subprocess

import pandas as pd

from pathotyper.models.bundles import open_bundle
from tests.support.calls import User, problem
from tests.support.deployments import PROGRAM
from tests.support.samples import drawn_slide

SITES = {"L01": "leeds", "Y01": "york"}
VISITS = ("week 0", "week 16")
SPECIMENS = [(subject, visit) for subject in SITES for visit in VISITS]
OVERRULED = ("Y01", "week 16")


def id_of(path):
    return path.rpartition("/")[2]


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


class Trial:
    def __init__(self, cluster, folder):
        self.cluster, self.admin = cluster, User(cluster, user="Manager")
        self.labs = {site: self.admin.colleague("submitter", site=site) for site in SITES.values()}
        self.reviewer = self.admin.colleague("reviewer", user="Reviewer A")
        self.scans = {
            specimen: drawn_slide(folder / "scan.tif", seed, 384).read_bytes()
            for seed, specimen in enumerate([*SPECIMENS, "of skin"])
        }
        self.paths, self.calls = {}, {}

    def studies(self, command, *options):
        return self.cluster.run("studies", command, self.admin.study, *options)

    def post(self, specimen, scan=None, **mistakes):
        subject, visit = specimen
        fields = {"subject": subject, "visit": visit, "accession": f"{subject}/{visit[5:]}"}
        return self.labs[SITES[subject]].post(self.scans[scan or specimen], **fields | mistakes)

    def accepted(self, specimen, scan=None, **mistakes):
        response = self.post(specimen, scan, **mistakes)
        assert response.status == 202, response.data
        self.paths[specimen] = response.headers["Location"]
        return self.paths[specimen]

    def act(self, user, path, method="POST", **body):
        response = user.call(method, path, json=body)
        assert response.status < 300, response.data

    def settled(self, path):
        state = self.admin.ended(path)
        assert state["status"] == "succeeded", state
        return state

    def download(self, path):
        response = self.admin.call("GET", path)
        assert response.status == 200, response.data
        return response.data


def test_trial_from_the_first_biopsy_to_the_locked_archive(cluster, tmp_path):
    trial = Trial(cluster, tmp_path)
    trial.studies("pin", "--min-cells=10", "--reason=Small slides")
    trial.studies("expect", "--sites=leeds,york", f"--visits={','.join(VISITS)}")
    post_and_mend(trial)
    read_blind(trial)
    sign(trial)
    table = lock(trial)
    anchor = trial.studies("export", "--slides", "--out", out := tmp_path / "archive").split()[-1]
    check_the_table(trial, out, table)
    check_the_biopsies(trial, out)
    check_the_trail_and_the_models(trial, out, anchor)
    check_that_a_changed_byte_is_found(trial, out, anchor)


def post_and_mend(trial):
    first, second, third, fourth = SPECIMENS
    leeds, york = trial.labs.values()
    assert "'week 0'" in problem(trial.post(first, visit="Week0"), 422)
    problem(trial.post(first, site="york"), 403)
    baseline = trial.accepted(first)
    assert id_of(baseline) in problem(trial.post(second, scan=first), 409)
    trial.accepted(second)
    mistyped = trial.accepted(third, subject="Y10")
    trial.wrong = trial.accepted(fourth, scan="of skin")
    for path in trial.paths.values():
        trial.settled(path)
    trial.act(york, mistyped, "PATCH", subject="Y01", reason="Digits swapped")
    trial.act(york, f"{trial.wrong}/withdraw", reason="Not synovium")
    trial.accepted(fourth)
    for path in trial.paths.values():
        trial.settled(path)
    problem(leeds.call("GET", mistyped), 404)
    assert {row["subject"] for row in leeds.get("/v1/results")["items"]} == {"L01"}


def read_blind(trial):
    for name in ("Reader A", "Reader B"):
        reader = trial.admin.colleague("reader", user=name)
        queue = reader.get("/v1/reads/queue")["biopsy_ids"]
        assert sorted(queue) == sorted(map(id_of, trial.paths.values()))
        slip = {"pathotype": "pauci_immune", "aggregate_grades": [3]}
        problem(reader.call("POST", f"/v1/biopsies/{queue[0]}/read", json=slip), 409)
        for biopsy_id in queue:
            read = {"pathotype": "lymphoid", "aggregate_grades": [3, 0]}
            trial.act(reader, f"/v1/biopsies/{biopsy_id}/read", **read)


def sign(trial):
    for specimen, path in trial.paths.items():
        state = trial.settled(path)
        version, call = f"{path}/versions/{state['version']}", state["pathotype"]
        if specimen == OVERRULED or call == "indeterminate":
            call = "diffuse" if call == "lymphoid" else "lymphoid"
            trial.act(trial.reviewer, f"{version}/overrule", pathotype=call, reason="Seen")
        else:
            trial.act(trial.reviewer, f"{version}/sign")
        trial.calls[specimen] = call
    assert all(trial.settled(path)["signed"] for path in trial.paths.values())


def lock(trial):
    """Lock, unlock for a late query, and lock again. Return the table as REST then gives it."""
    path, late = trial.paths[SPECIMENS[0]], {"collected": "2026-03-01", "reason": "Query 1"}
    assert "4 reported and 4 signed" in trial.studies("lock", "--reason=Soft lock")
    assert "locked" in problem(trial.reviewer.call("PATCH", path, json=late), 409)
    assert "locked" in problem(trial.post(SPECIMENS[0], scan="of skin"), 409)
    trial.studies("unlock", "--reason=Query 1")
    trial.act(trial.reviewer, path, "PATCH", **late)
    trial.settled(path)
    table = trial.download("/v1/results?format=csv")
    assert hashlib.sha256(table).hexdigest() in trial.studies("lock", "--reason=Hard lock")
    assert trial.download("/v1/results?format=csv") == table
    return table


def check_the_table(trial, out, table):
    assert (out / "summary.csv").read_bytes() == table
    rows = {(row["subject"], row["visit"]): row for row in rows_of(table)}
    assert len(rows_of(table)) == 4
    assert {specimen: row["pathotype"] for specimen, row in rows.items()} == trial.calls
    for specimen, row in rows.items():
        assert (row["site"], row["signed_by"]) == (SITES[specimen[0]], "Reviewer A")
        folder = out.joinpath("subjects", *specimen, row["biopsy"])
        assert int(row["cells"]) == len(pd.read_parquet(folder / "cells.parquet")) > 10
    assert rows[SPECIMENS[0]]["collected"] == "2026-03-01"
    (withdrawn,) = rows_of((out / "withdrawn.csv").read_bytes())
    assert (withdrawn["biopsy"], withdrawn["withdrawn_reason"]) == (
        id_of(trial.wrong),
        "Not synovium",
    )
    reads = rows_of((out / "reads.csv").read_bytes())
    assert sorted((read["subject"], read["visit"]) for read in reads) == sorted(SPECIMENS * 2)
    assert {read["aggregate_grades"] for read in reads} == {"3; 0"}


def check_the_biopsies(trial, out):
    assert len(list(out.glob("subjects/*/*/*"))) == 5
    assert (out / f"subjects/Y01/week 16/withdrawn-{id_of(trial.wrong)}/report.pdf").is_file()
    for specimen, path in trial.paths.items():
        folder = out.joinpath("subjects", *specimen, id_of(path))
        report = json.loads((folder / "report.json").read_bytes())
        assert (report["biopsy"]["subject"], report["biopsy"]["visit"]) == specimen
        assert report["review"]["signature"]["signed_by"] == "Reviewer A"
        kept = json.loads((folder / "biopsy.json").read_bytes())["versions"]
        for version, own in zip(trial.admin.get(f"{path}/versions")["items"], kept, strict=True):
            for name in version["files"]:
                served = trial.download(f"{path}/versions/{version['version']}/files/{name}")
                assert (folder / own["files"][name]).read_bytes() == served
        assert len(list(folder.rglob("cells.parquet"))) == 1
        scan = trial.scans[specimen]
        assert (folder / "slide-0.tif").read_bytes() == trial.download(f"{path}/slides/0") == scan


def check_the_trail_and_the_models(trial, out, anchor):
    entries = [json.loads(line) for line in (out / "audit.jsonl").read_text().splitlines()]
    served = trial.admin.get("/v1/audit?limit=1000")["items"]
    assert [e["sha256"] for e in entries] == [e["sha256"] for e in served[: len(entries)]]
    exported = served[len(entries)]
    assert (exported["action"], exported["details"]["sha256"]) == ("study.exported", anchor)
    locks = [e["details"]["reason"] for e in entries if e["action"].endswith("locked")]
    assert locks == ["Soft lock", "Query 1", "Hard lock"]
    pinned = trial.admin.get("/v1/study")["pin"]["bundle_hashes"].values()
    assert {open_bundle(folder).sha256 for folder in (out / "models").iterdir()} == set(pinned)


def check_that_a_changed_byte_is_found(trial, out, anchor):
    verify = [PROGRAM, "studies", "verify", out, "--anchor", anchor]
    without_pathotyper = ["sha256sum", "--check", "--quiet", "SHA256SUMS"]
    for command in (verify, without_pathotyper):
        subprocess.run(command, cwd=out, check=True)
    name = f"subjects/Y01/week 16/{id_of(trial.paths[OVERRULED])}/cells.parquet"
    content = bytearray((out / name).read_bytes())
    content[len(content) // 2] ^= 1
    (out / name).write_bytes(content)
    for command in (verify, without_pathotyper):
        done = subprocess.run(command, cwd=out, capture_output=True, text=True)
        assert (done.returncode, len(done.stdout.splitlines())) == (1, 1)
        assert name in done.stdout
