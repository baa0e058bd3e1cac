"""deploy/backup and `pathotyper reconcile`, from busy servers to new ones."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from pathotyper.server.db.audit import verify_trail
from pathotyper.server.db.layout import biopsy_folder
from tests.support.deployments import PROGRAM, Cluster
from tests.support.fixtures import QUICK
from tests.support.manifests import ROOT, tools
from tests.support.samples import drawn_slide, small_block_key, until
from tests.support.servers import Postgres, S3Server

FILES = ("report", "report.html", "report.pdf", "cells.parquet", "cells.geojson")


class Restored(Cluster):
    def _prepare(self):
        """The test has restored it."""


@pytest.fixture
def new_servers(server_programs):
    """They start in the background, which takes long but is idle."""
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        yield [pool.submit(stack.enter_context, k(server_programs)) for k in (Postgres, S3Server)]


def backup(cluster, *arguments, first_on_path=()):
    folders = *first_on_path, tools() / "bin", f"{os.environ['PATHOTYPER_TEST_SERVERS']}/bin"
    environment = {k: v for k, v in cluster.environment.items() if k.startswith("PATHOTYPER_")}
    environment["PATH"] = os.pathsep.join([*map(str, folders), os.defpath])
    command = [ROOT / "deploy/backup", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def held_rclone(folder):
    """An rclone that makes the file `held`, and waits until it is removed."""
    wait = f"for _ in $(seq 2000); do [ -e {folder}/held ] && sleep 0.1; done"
    script = f'#!/bin/sh\ntouch {folder}/held\n{wait}\nexec {tools()}/bin/rclone "$@"\n'
    (folder / "rclone").write_text(script)
    (folder / "rclone").chmod(0o755)
    return folder / "held"


def download(cluster, key, biopsy_id):
    assert cluster.ended(biopsy_id, key)["status"] == "succeeded"
    answers = [cluster.request("GET", f"/v1/biopsies/{biopsy_id}/{name}", key) for name in FILES]
    assert {answer.status for answer in answers} == {200}
    return [answer.data for answer in answers]


def test_backup_under_load_restores_every_report(new_servers, site, rabbitmq, tmp_path):
    key, folder = small_block_key(site), tmp_path / "backups"

    def post(seed):
        return site.post(drawn_slide(tmp_path / f"{seed}.tif", seed, side_px=400), key)

    def state(biopsy_id):
        return site.request("GET", f"/v1/biopsies/{biopsy_id}", key).json()

    finished = {biopsy_id: download(site, key, biopsy_id) for biopsy_id in map(post, range(3))}
    deleted, _ = finished.popitem()
    site.stop("classification")  # so that the dump finds these two unfinished
    unfinished = [post(3), post(4)]
    until(lambda: state(unfinished[0])["status"] == "running")
    anchor, held = verify_trail(site.records)[1], held_rclone(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(backup, site, "save", folder, first_on_path=[tmp_path])
        until(lambda: held.exists() or saving.done())
        site.start("classification")
        assert site.request("DELETE", f"/v1/biopsies/{deleted}", key).status == 204
        late = post(5)
        held.unlink(missing_ok=True)
    assert saving.result().returncode == 0, saving.result().stderr
    dump = saving.result().stdout.strip()
    expected = {biopsy_id: site.result(biopsy_id, key) for biopsy_id in unfinished}
    assert "already exists" in backup(site, "restore", dump).stderr

    postgres, s3 = (starting.result() for starting in new_servers)
    restored = Restored(tmp_path, postgres, rabbitmq, s3, **QUICK)
    assert (done := backup(restored, "restore", dump)).returncode == 0, done.stderr
    assert "intact" in restored.run("audit", "verify", "--anchor", anchor)
    command = [PROGRAM, "reconcile"]
    refused = subprocess.run(command, env=restored.environment, capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, f"incomplete\t{deleted}\nunknown\t{late}\n")
    assert restored.records.store.within(biopsy_folder(late)).keys()
    assert "Analyses restarted: 2." in restored.run("reconcile", "--prune")
    assert not restored.records.store.within(biopsy_folder(late)).keys()
    with restored:
        assert {each: download(restored, key, each) for each in finished} == finished
        assert {each: restored.result(each, key) for each in unfinished} == expected
        assert restored.request("GET", f"/v1/biopsies/{deleted}", key).status == 404
        assert verify_trail(restored.records, anchor)[1] != anchor

    # A copy that has decayed is fetched again, unless the bucket's is damaged too.
    slide = f"{biopsy_folder(unfinished[0])}/slides/0"
    whole = (copy := folder / "objects" / slide).read_bytes()
    copy.write_bytes(damaged := whole[:999] + bytes(4096) + whole[5095:])
    assert (done := backup(restored, "save", folder)).returncode == 0, done.stderr
    assert copy.read_bytes() == whole
    copy.write_bytes(damaged)
    with restored.records.store.writer(slide) as stream:
        stream.write(damaged)
    done = backup(restored, "save", folder)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, slide)
    refused = subprocess.run(command, env=restored.environment, capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, f"damaged\t{slide}\n")
    for removed in folder.glob("*.removed"):
        shutil.rmtree(removed)

    # The next backup of a bucket that has been lost must not wipe the last one.
    saved = {path.name for path in (folder / "objects").rglob("*") if path.is_file()}
    restored.records.store.delete_all()
    assert backup(restored, "save", folder).returncode == 0
    assert {path.name for path in folder.glob("*.removed/**/*") if path.is_file()} == saved


@pytest.mark.parametrize(
    ("url", "region"),
    [
        ("https://s3.eu-west-2.amazonaws.com", "eu-west-2"),
        ("https://s3.dualstack.us-gov-west-1.amazonaws.com:443/", "us-gov-west-1"),
        ("https://s3.eu-west-2.example", "af-south-1"),
    ],
)
def test_bucket_is_restored_in_the_region_of_its_address(tmp_path, url, region):
    # These stand in for every program that would use the network.
    report = "echo $RCLONE_CONFIG_STORE_REGION $RCLONE_CONFIG_STORE_LOCATION_CONSTRAINT"
    for program, line in {"rclone": report, "pg_restore": "", "psql": ""}.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / program).chmod(0o755)
    settings = dict.fromkeys(("DATABASE_URL", "S3_ACCESS_KEY", "S3_SECRET_KEY"), "unused")
    settings |= {"S3_URL": url, "S3_REGION": "af-south-1"}
    environment = {f"PATHOTYPER_{name}": value for name, value in settings.items()}
    environment["PATH"] = f"{tmp_path}{os.pathsep}{os.defpath}"
    command = [ROOT / "deploy/backup", "restore", tmp_path / "a.dump"]
    assert subprocess.check_output(command, env=environment, text=True).split() == [region] * 2
