import os
import re
import shutil
import sys

import pytest
from click.testing import CliRunner

from pathotyper.analysis import devices
from pathotyper.cli import main
from pathotyper.cli.checks import machine
from pathotyper.models.bundles import selection
from pathotyper.models.bundles.gpus import Gpu
from tests.support.gpus import T4, V100, ImitatedGpus
from tests.support.servers import free_port


@pytest.fixture(autouse=True)
def _plain_machine(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PATHOTYPER_")]:
        if not name.startswith("PATHOTYPER_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(machine, "LEAST_FREE_GIB", 0)


def run(*arguments, **settings):
    environment = {f"PATHOTYPER_{name.upper()}": value for name, value in settings.items()}
    return CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)


def faults(*arguments, **settings):
    """The text of each fault, by the name of its check."""
    result = run("doctor", *arguments, **settings)
    found = dict(re.findall(r"(?m)^FAULT  (.+?)  +(.*)", result.output))
    assert result.exit_code == (1 if found else 0)
    assert "s3cr3t" not in result.output
    return found


def test_sound_machine_passes_and_nothing_is_made(tmp_path):
    result = run("doctor")
    assert result.exit_code == 0
    assert [line[:2] for line in result.output.splitlines()] == ["ok"] * 8
    assert list(tmp_path.iterdir()) == []


def test_embedded_folder_is_checked_and_left_as_it_was(tmp_path):
    run("migrate", "--data", "data")
    assert "SQLite, with this release's tables" in run("doctor", "--data", "data").output
    assert list((tmp_path / "data/objects").iterdir()) == []
    (tmp_path / "data/records.sqlite").write_bytes(b"")
    assert "pathotyper migrate" in faults("--data", "data")["database"]
    (tmp_path / "data/records.sqlite").write_bytes(b"damaged" * 1000)
    assert "backup" in faults("--data", "data")["database"]


def test_damaged_starter_is_found(tmp_path, monkeypatch):
    copy = shutil.copytree(selection.STARTERS, tmp_path / "starters")
    for model in copy.glob("*/*.onnx"):
        model.write_bytes(model.read_bytes()[:-1])
    monkeypatch.setattr(selection, "STARTERS", copy)
    assert "does not match its hash" in faults()["models"]


def test_reader_that_does_not_load_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "pathotyper.slides.readers.through_openslide", raising=False)
    monkeypatch.setitem(sys.modules, "openslide", None)
    assert "openslide" in faults()["slide readers"]


def test_both_runtimes_together_are_a_fault(tmp_path, monkeypatch):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "Uninstall both" in faults()["ONNX Runtime"]


def test_gpu_runtime_that_falls_back_to_the_cpu_is_a_fault(monkeypatch):
    monkeypatch.setattr(machine, "_versions", lambda *names: {"onnxruntime-gpu": "1.0"})
    assert "cannot use a GPU" in faults()["ONNX Runtime"]


def test_lasting_gpu_install_passes_and_a_gpu_without_kernels_is_a_fault(tmp_path, monkeypatch):
    installed = {"onnxruntime": "1.0+gpu", "onnxruntime-gpu": "1.0"}
    monkeypatch.setattr(machine, "_versions", lambda *names: dict(installed))
    monkeypatch.syspath_prepend(ImitatedGpus(tmp_path / "gpus", T4, V100).folder)
    monkeypatch.setattr(devices, "list_gpus", lambda: [Gpu(0, *T4)])
    assert "on cuda: GPU 0 (Tesla T4)" in machine.check_runtime()
    monkeypatch.setattr(devices, "list_gpus", lambda: [Gpu(1, *V100)])
    assert "no kernels for it" in faults()["ONNX Runtime"]


def test_kernel_cache_with_no_writable_folder_is_a_fault(monkeypatch):
    def refuse(locator):
        raise PermissionError

    assert faults() == {}
    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert "NUMBA_CACHE_DIR" in faults()["kernel cache"]


def test_too_little_disk_is_a_fault(monkeypatch):
    monkeypatch.setattr(machine, "LEAST_FREE_GIB", 10**9)
    assert "GiB free in" in faults()["disk"]


def test_bad_setting_is_named():
    assert "PATHOTYPER_WINDOW" in faults(window="many")["settings"]


def test_each_stopped_server_is_a_fault_of_its_own():
    address = f"127.0.0.1:{free_port()}"
    found = faults(
        database_url=f"postgresql://user:s3cr3t@{address}/name",
        broker_url=f"amqp://user:s3cr3t@{address}/",
        s3_url=f"http://{address}",
        s3_access_key="id",
        s3_secret_key="s3cr3t",
    )
    assert list(found) == ["database", "store", "broker"]
    assert all("is running" in text for text in found.values())


def test_real_servers_pass_once_migrated_and_wrong_passwords_are_named(postgres, rabbitmq, s3):
    settings = {
        "database_url": postgres.fresh_url(),
        "broker_url": rabbitmq.fresh_url(),
        "s3_url": s3.url,
        "s3_bucket": "doctor",
        "s3_access_key": s3.access_key,
        "s3_secret_key": s3.secret_key,
    }
    found = faults(**settings)
    assert list(found) == ["database", "store"]
    assert all("pathotyper migrate" in text for text in found.values())
    run("migrate", **settings)
    assert faults(**settings) == {}
    assert s3.store("doctor").keys() == set()

    passwords = "|".join(server.password for server in (postgres, rabbitmq, s3))
    found = faults(**{name: re.sub(passwords, "s3cr3t", value) for name, value in settings.items()})
    assert "password authentication failed" in found["database"]
    assert "credentials" in found["store"]
    assert "credentials" in found["broker"]
