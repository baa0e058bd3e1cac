"""A study that the first release filled is upgraded, and work on it goes on."""

import io
import json
import subprocess
import zipfile
from collections import Counter

import pytest
import tifffile
from PIL import Image

from pathotyper.server.archive.exporting import export_study
from pathotyper.server.archive.locking import freeze_study, unfreeze_study
from pathotyper.server.biopsies.restoring import find_mismatch, record_missing_hashes
from tests.support.calls import User, problem
from tests.support.classroom import Model, cells_of
from tests.support.deployments import PROGRAM
from tests.support.fixtures import QUICK
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.released import UpgradableCluster, UpgradableServer, released_environment
from tests.support.reviewed import GAP_PX, Reviewed
from tests.support.samples import drawn_slide

NUMBERS = ("pathotype", "plasma", "aggregates", "cells", "tissue_area_mm2", "fragments", "quality")
TYPES = ("plasma", "lymphocyte", "other")


def slide(folder, seed):
    """Return a PNG of two fragments."""
    pixels = tifffile.imread(drawn_slide(folder / "slide.tif", seed))
    pixels[GAP_PX] = 245
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def type_by_place(cell):
    return TYPES[int(cell["x"]) * len(TYPES) // 640]


def plasma_on_the_left(cell):
    return "plasma" if cell["x"] < 200 else "other"


def carries(new, old):
    """Return whether `new` holds all that `old` does. It may have more fields."""
    if isinstance(old, dict):
        return all(name in new and carries(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(carries, new, old))
    return new == old


class Biopsy(Reviewed):
    def __init__(self, user, subject, content, **options):
        self.user, self.path = user, user.accepted(content, subject=subject, **options)
        self.id = self.path.rpartition("/")[2]

    def sign(self):
        report = self.latest()
        if report["pathotype"] == "indeterminate":
            ruling = {"pathotype": "diffuse", "reason": "Seen"}
            return self.changed(f"versions/{report['version']}/overrule", **ruling)
        return self.changed(f"versions/{report['version']}/sign")

    def exclude_lower_fragment(self):
        return self.decide(version=self.latest()["version"], excluded=[2])

    def finish_a_count(self):
        state = self.count(plasma_on_the_left, screens=5)
        return self.changed("count/finish", number=state["number"])

    def files(self):
        versions = self.user.get(f"{self.path}/versions")["items"]
        paths = (
            f"{self.path}/versions/{v['version']}/files/{f}" for v in versions for f in v["files"]
        )
        return {path: download(self.user, path) for path in paths}


def download(user, path):
    response = user.call("GET", path)
    assert response.status == 200, (path, response.data)
    return response.data


class Trial:
    """What the first release is given to store."""

    def __init__(self, deployment):
        self.deployment, self.user = deployment, User(deployment, user="Reviewer A")
        self.pin("--min-cells", 10)
        self.signed, self.counted, self.excluded = map(self.post, range(3))
        draw_glowing(glowing := deployment.folder / "glowing.tif")
        panel = ("panel", ("panel.toml", PANEL.encode()))
        self.others = [
            self.post(4, assay="marrow"),
            Biopsy(
                self.user, "S5", glowing.read_bytes(), assay="immunofluorescence", extra=[panel]
            ),
        ]
        self.biopsies = [self.signed, self.counted, self.excluded, *self.others]
        self.signed.sign()
        self.counted.finish_a_count()
        self.excluded.exclude_lower_fragment()
        self.signed.count(plasma_on_the_left, screens=1)
        self.model = Model.new(self.user, TYPES)
        for _ in range(4):
            self.model.label(self.model.batch("random", 64), type_by_place, "random")
        self.model.run("publish")
        self.model.post("/versions/1/pin", reason="Our own")
        self.model.finished()
        for biopsy in self.others:
            biopsy.latest()

    def post(self, seed, **options):
        return Biopsy(self.user, f"S{seed}", slide(self.deployment.folder, seed), **options)

    def pin(self, *options):
        pinned = self.deployment.run("studies", "pin", self.user.study, "--reason=Test", *options)
        return json.loads(pinned)

    def files(self):
        bundle = f"{self.model.path}/versions/1/bundle.zip"
        found = {path: data for each in self.biopsies for path, data in each.files().items()}
        return found | {"bundle": unzipped(download(self.user, bundle))}

    def listings(self):
        own = [f"{b.path}{part}" for b in self.biopsies for part in ("", "/versions")]
        paths = ["/v1/study", "/v1/audit?limit=1000", "/v1/results", *own]
        return {path: self.user.get(path) for path in paths} | {"labels": self.model.labels()}


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(params=["embedded", "cluster"])
def old_deployment(request, tmp_path):
    if request.param == "embedded":
        deployment = UpgradableServer(tmp_path, **QUICK)
    else:
        servers = map(request.getfixturevalue, ("postgres", "rabbitmq", "s3"))
        deployment = UpgradableCluster(tmp_path, *servers, **QUICK)
    with deployment:
        yield deployment


def test_study_of_the_first_release_is_whole_after_an_upgrade(old_deployment):
    trial = Trial(old_deployment)
    files, listings = trial.files(), trial.listings()
    assert "format" not in trial.signed.latest()
    old_deployment.upgrade()

    assert trial.files() == files
    for path, listing in trial.listings().items():
        assert carries(listing, listings[path]), path
    check_the_archive(trial, files)
    check_the_viewer(trial)
    check_that_no_new_numbers_are_made(trial)
    check_signing(trial)
    check_correcting(trial)
    check_labelling(trial, trial.counted)

    pinned = listings["/v1/study"]["pin"]
    accepted = trial.pin()
    assert accepted["bundle_hashes"] == pinned["bundle_hashes"]
    assert accepted["assay"]["readouts"] == pinned["assay"]["readouts"]
    assert accepted["assay"]["gates"]["min_cells"] == 10
    check_deciding_from_stored_cells(trial, pinned, accepted)
    check_new_analyses(trial, accepted)
    check_this_releases_starters(trial, pinned)

    assert trial.files().items() >= files.items()
    old_deployment.run("audit", "verify")
    check_the_hashes(old_deployment)
    check_that_the_first_release_refuses(old_deployment)


def check_the_archive(trial, files):
    records, study, out = (
        trial.deployment.records,
        trial.user.study,
        trial.deployment.folder / "out",
    )
    freeze_study(records, study, "Done")
    export_study(records, study, out, with_slides=True)
    unfreeze_study(records, study, "More to do")
    archived = {path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert archived >= {*files["bundle"].values(), *(files[p] for p in files if p != "bundle")}
    assert len(list(out.rglob("slide-0.png"))) == 4


def check_the_hashes(deployment):
    assert not any(find_mismatch(deployment.records))
    assert record_missing_hashes(deployment.records) > 0
    assert record_missing_hashes(deployment.records) == 0
    assert not any(find_mismatch(deployment.records))


def check_the_viewer(trial):
    scene = f"{trial.excluded.path}/versions/2/slides/0/scenes/0"
    for part in ("", "/overview", "/shapes", "/dots", "/cells/0"):
        download(trial.user, scene + part)
    for biopsy in trial.others:
        assert trial.user.get(f"{biopsy.path}/readouts")["items"][0]["tables"]
    for biopsy in (trial.signed, trial.counted, trial.excluded):
        (shown,) = trial.user.get(f"{biopsy.path}/readouts")["items"]
        assert shown["gauge"]["low"] <= shown["gauge"]["estimate"] <= shown["gauge"]["high"]
        assert len(shown["tables"][0]["rows"]) == len(biopsy.latest()["fragments"])


def check_that_no_new_numbers_are_made(trial):
    assert "studies pin" in problem(trial.user.post(), 409)
    assert "studies pin" in problem(trial.counted.post("reanalyse"), 409)
    exclusion = {"version": 2, "fragments": [{"number": 2, "decision": "excluded"}]}
    assert "studies pin" in problem(trial.counted.post("tissue-decisions", **exclusion), 409)


def check_signing(trial):
    for biopsy in (trial.excluded, trial.counted):
        read = biopsy.latest()
        signed = biopsy.sign()
        kept = NUMBERS[1:] if read["pathotype"] == "indeterminate" else NUMBERS
        assert carries(signed, {name: read[name] for name in kept})
        assert signed["review"]["signature"]["signed_by"] == "Reviewer A"
        assert biopsy.file("cells.parquet", 3) == biopsy.file("cells.parquet", 2)
        assert b"Reviewer A" in biopsy.file("report.html", 3)


def check_correcting(trial):
    for biopsy in (trial.signed, *trial.others):
        before, correction = biopsy.latest(), {"visit": "week 16", "reason": "Typo"}
        response = trial.user.call("PATCH", biopsy.path, json=correction)
        assert response.status == 200, response.data
        corrected, version = biopsy.latest(), before.pop("version")
        assert (corrected["version"], corrected["biopsy"]["visit"]) == (version + 1, "week 16")
        for name in before.keys() - {"supersedes", "review", "biopsy"}:
            assert carries(corrected[name], before[name]), name
    assert trial.signed.latest()["review"]["signature"]["signed_by"] == "Reviewer A"


def check_labelling(trial, *biopsies):
    model, before = trial.model, len(trial.model.labels())
    cells = cells_of(trial.user, *(biopsy.id for biopsy in biopsies))
    model.label(cells.groupby("biopsy").tail(40), type_by_place)
    assert len(model.labels()) > before
    model.run("round")
    assert model.get()["outdated_biopsies"] == 0
    assert len(model.batch()) == 16


def check_deciding_from_stored_cells(trial, pinned, accepted):
    counted = trial.signed.finish_a_count()
    assert counted["plasma"]["basis"] == "count"
    assert counted["review"]["counts"][0]["answered"] == 120
    method = pinned["step_versions"] | {"report": accepted["step_versions"]["report"]}
    assert counted["provenance"]["steps"] == {s: method[s] for s in pinned["assay"]["steps"]}

    cells = trial.counted.cells(1)
    fewer = trial.counted.exclude_lower_fragment()
    above = cells[cells.y < GAP_PX.stop - 50]
    assert 0 < fewer["cells"]["total"] == len(above) < len(cells)
    assert Counter(fewer["cells"]["by_type"]) == Counter(above.cell_type)


def check_new_analyses(trial, accepted):
    fresh = trial.post(3)
    again = trial.excluded.changed("reanalyse")
    assert len(again["review"]["excluded_fragments"]) == 1
    for report in (again, fresh.latest()):
        made = report["provenance"]
        assert made["bundles"]["cells"]["sha256"] == accepted["bundle_hashes"]["cells"]
        assert made["steps"].items() <= accepted["step_versions"].items()
        assert report["cells"]["by_type"].keys() == set(TYPES)

    check_labelling(trial, trial.signed, fresh)
    trial.model.run("publish")
    assert len(trial.model.get("/versions")["items"]) == 2


def check_this_releases_starters(trial, pinned):
    starters, before = trial.pin("--starters")["bundle_hashes"], len(trial.model.labels())
    trial.model.label(cells_of(trial.user, trial.excluded.id).tail(40), type_by_place)
    assert len(trial.model.labels()) > before
    assert "Re-analyse the other 4" in problem(trial.model.call("POST", "/jobs/publish"), 409)
    fewer = trial.signed.exclude_lower_fragment()
    assert len(fewer["review"]["excluded_fragments"]) == 1
    assert fewer["provenance"]["bundles"]["nuclei"]["sha256"] == pinned["bundle_hashes"]["nuclei"]
    assert trial.counted.finish_a_count()["plasma"]["basis"] == "count"

    trial.model.post("/versions/1/pin", reason="The first release's site model")
    bundles = trial.excluded.changed("reanalyse")["provenance"]["bundles"]
    expected = starters | {"cells": pinned["bundle_hashes"]["cells"]}
    assert {kind: bundle["sha256"] for kind, bundle in bundles.items()} == expected
    trial.model.run("round")


def check_that_the_first_release_refuses(deployment):
    environment = deployment.environment | released_environment()
    done = subprocess.run([PROGRAM, "migrate"], env=environment, capture_output=True, text=True)
    assert (done.returncode, "A later release made this database" in done.stderr) == (1, True)
