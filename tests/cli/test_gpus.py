"""`analyze` on imitated GPUs."""

from types import SimpleNamespace

import pytest

from pathotyper.analysis import devices
from pathotyper.models.bundles.gpus import Gpu
from tests.support.analyses import read_result, run
from tests.support.gpus import T4, V100, ImitatedGpus
from tests.support.samples import analyzed, drawn_slide


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Four blocks of four shapes, on two sound GPUs and a V100, with one CUDA error."""
    folder = tmp_path_factory.mktemp("gpus")
    gpus, slide = ImitatedGpus(folder / "gpus", T4, V100, T4), drawn_slide(folder / "a.tif", 0, 400)
    gpus.fail("once")
    options = "--mpp=0.5", "--block-size=256", "--workers=4", f"--out={folder}/out"
    process = run("analyze", slide, *options, env=gpus.environment)
    assert process.returncode == 0, process.stderr
    runs = [each for each in gpus.runs() if not each.blank]  # A trial shows a blank image.
    result = read_result(folder / "out/a")
    return SimpleNamespace(slide=slide, runs=runs, stderr=process.stderr, result=result)


def test_gpus_find_the_cells_that_a_cpu_does(done):
    on_cpu, _ = analyzed(done.slide, device="cpu")
    assert done.result.report["provenance"]["device"] == "cuda"
    assert len(done.result.cells) == pytest.approx(on_cpu["cells"]["total"], rel=0.03)
    assert done.result.report["tissue_area_mm2"] == pytest.approx(on_cpu["tissue_area_mm2"], 0.01)
    assert done.result.cells.filter(like="probability_").notna().all(axis=None)


def test_each_network_is_given_one_shape(done):
    assert len({each.model for each in done.runs}) == 3
    assert len({(each.model, *each.shape) for each in done.runs}) == 3


def test_every_sound_gpu_is_used_by_few_processes_with_a_limit(done):
    assert {each.device_id for each in done.runs} == {0, 2}
    assert len({each.pid for each in done.runs}) <= 3  # One replaces the one that failed.
    assert all(2**30 < each.gpu_mem_limit < T4[1] for each in done.runs)


def test_process_that_met_a_cuda_error_is_not_used_again(done):
    assert sum(each.failed for each in done.runs) == 1


def test_gpu_without_kernels_is_named(done):
    (line,) = done.stderr.splitlines()
    assert "GPU 1 (Tesla V100) failed. This onnxruntime-gpu has no kernels for it" in line


@pytest.mark.parametrize(
    ("capability", "has_kernels"),
    {
        (6, 0): False,
        (7, 0): False,
        (7, 5): True,
        (9, 0): True,
        (10, 0): False,
        (12, 0): True,
    }.items(),
)
def test_p100_v100_and_b200_have_no_kernels_but_t4_h100_and_rtx_5090_do(capability, has_kernels):
    assert Gpu(capability=capability).has_kernels == has_kernels


@pytest.mark.parametrize(("installed", "cause"), [([], "./deploy/gpu"), ([1], "overwritten")])
def test_auto_says_why_it_leaves_a_gpu_unused(monkeypatch, caplog, installed, cause):
    monkeypatch.setattr(devices, "distributions", lambda name: installed)
    monkeypatch.setattr(devices, "list_gpus", lambda: [Gpu()])
    assert devices.resolve_device("auto") == "cpu"
    assert "The CPU is used" in caplog.text
    assert cause in caplog.text
