import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest
import shapely
from click.testing import CliRunner
from PIL import Image

import pathotyper
from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.analysis.steps import CONTRACTS
from pathotyper.cli import main
from pathotyper.errors import InputRejected, SlideRejected
from pathotyper.local import runner
from pathotyper.local.batch import analyze_biopsies
from pathotyper.models.assays import Step
from tests.support import cohort_runs
from tests.support.analyses import COMMAND, read_result, run
from tests.support.calls import picture
from tests.support.samples import until
from tests.support.slide_files import write_pyramid
from tests.support.stained import glass, tissue

OUTPUTS = ["cells.geojson", "cells.parquet", "report.html", "report.json"]


def write_slide(path, height=300, width=400):
    path.parent.mkdir(exist_ok=True, parents=True)
    image = glass(height + 100, width + 100)
    image[50:-50, 50:-50] = tissue(height, width)
    return write_pyramid(path, [image], 0.5, compression="zlib")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def summary(out):
    return pd.read_csv(out / "summary.csv", dtype={"subject": str}).set_index("biopsy")


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return write_slide(tmp_path_factory.mktemp("slides") / "Doe_Jane.tif")


@pytest.fixture(scope="module")
def out(slide):
    done = run("analyze", slide, "--out", slide.parent / "out", "--min-cells", 10)
    assert (done.returncode, done.stderr) == (0, "")
    assert str(slide.parent / "out" / "Doe_Jane" / "report.html") in done.stdout
    report = read_result(slide.parent / "out" / "Doe_Jane").report
    assert all(said in done.stdout for said in (report["reasons"][0], report["next_step"]))
    return slide.parent / "out"


def test_only_the_outputs_are_left(out):
    assert names(out) == ["Doe_Jane", "summary.csv"]
    assert names(out / "Doe_Jane") == OUTPUTS


def test_cells_lie_on_the_drawn_nuclei(out):
    result = read_result(out / "Doe_Jane")
    cells, image = result.cells, tissue(300, 400)
    assert len(cells) == result.report["cells"]["total"] == summary(out)["cells"].item()
    assert len(cells) == pytest.approx(300 * 400 // 900, rel=0.25)  # some drawn discs overlap
    under = image[(cells["y"] - 50).astype(int), (cells["x"] - 50).astype(int)]
    assert (under[:, 0] < 120).mean() > 0.97
    assert cells["area_um2"].median() == pytest.approx(149 * 0.5**2, rel=0.15)
    assert shapely.is_valid(shapely.from_wkb(cells["outline"])).all()
    assert result.report["tissue_area_mm2"] == pytest.approx(0.15 * 0.2, rel=0.06)


def test_the_file_name_reaches_no_report(out):
    assert not [name for name in OUTPUTS if b"Doe_Jane" in (out / "Doe_Jane" / name).read_bytes()]


def test_python_gives_what_the_command_writes(slide, out):
    written, returned = read_result(out / "Doe_Jane"), pathotyper.analyze(slide, min_cells=10)
    assert returned.report == written.report
    pd.testing.assert_frame_equal(returned.cells, written.cells)


def test_a_script_needs_no_main_guard_and_no_torch(slide, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('analysis must not need torch')")
    (tmp_path / "script.py").write_text(
        f"import pathotyper\nprint(pathotyper.analyze({str(slide)!r}).report['pathotype'])"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"]) == b"not_evaluable\n"


def test_levels_add_their_counts_and_average_their_areas(slide, out, tmp_path):
    other = write_slide(tmp_path / "level-2.tif", 300, 200)
    first, both = read_result(out / "Doe_Jane").report, pathotyper.analyze([slide, other])
    assert (both.cells["slide"] == 0).sum() == first["cells"]["total"] < len(both.cells)
    assert both.cells["cell_id"].is_unique
    assert both.report["tissue_area_mm2"] == pytest.approx((0.03 + 0.015) / 2, rel=0.06)


def test_python_raises_the_cause(tmp_path):
    Image.fromarray(tissue(64, 64)).save(tmp_path / "plain.png")
    with pytest.raises(SlideRejected, match="mpp"):
        pathotyper.analyze(tmp_path / "plain.png")
    with pytest.raises(InputRejected, match="threshold"):
        pathotyper.analyze(tmp_path / "plain.png", 0.5, threshold=101)
    with pytest.raises(InputRejected, match="infiltrate_cutoff"):
        pathotyper.analyze(tmp_path / "plain.png", 0.5, infiltrate_cutoff=-1)
    with pytest.raises(pathotyper.errors.BundleRejected, match=r"^ours "):
        pathotyper.analyze(tmp_path / "plain.png", 0.5, models="ours")


def test_bad_slides_fail_alone_in_one_line_each(slide, tmp_path):
    (tmp_path / "broken.svs").write_text("not a slide")
    done = run("analyze", "broken.svs", slide, "absent.svs", "--out", "out", cwd=tmp_path)
    assert done.returncode == 1
    assert sorted(line.split(":")[1].strip() for line in done.stderr.splitlines()) == [
        "absent.svs",
        "broken.svs",
    ]
    assert list(summary(tmp_path / "out")["status"]) == ["failed", "succeeded", "failed"]
    assert names(tmp_path / "out") == ["Doe_Jane", "summary.csv"]


def test_a_later_call_replaces_only_the_same_biopsy(tmp_path):
    first, second = write_slide(tmp_path / "a" / "x.tif"), write_slide(tmp_path / "x.tif", 200)
    out = tmp_path / "out"
    run("analyze", first, "--out", out, "--all-features", check=True)
    assert pd.read_parquet(out / "x" / "features.parquet").shape[1] > 793
    run("analyze", second, "--out", out, check=True)
    run("analyze", first, "--out", out, "--threshold", 5, "--infiltrate-cutoff", 250, check=True)
    assert summary(out)["infiltrate_cutoff_per_mm2"]["x"] == 250
    assert summary(out)["threshold_percent"].to_dict() == {"x": 5, "x-2": 0.82}
    assert names(out / "x") == OUTPUTS


def test_an_interrupted_call_resumes_where_it_was(tmp_path):
    slide, out = write_slide(tmp_path / "x.tif", 1100, 1100), tmp_path / "out"
    arguments = ["analyze", slide, "--block-size", "256", "--workers", "1", "--out"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(
        [COMMAND, *arguments, out], stderr=subprocess.PIPE, preexec_fn=heeding
    ) as process:
        while not (measured := list(out.glob(".scratch/x/measure-*/Measures-*"))):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == b"Interrupted. The same command resumes."
    assert process.returncode == 130
    assert not (out / "x").exists()
    (tmp_path / "kept").hardlink_to(measured[0])

    with subprocess.Popen([COMMAND, *arguments, out]) as process:
        while not list(out.glob(".scratch/x/merge-*/TissueMap")):
            assert process.poll() is None
            time.sleep(0.01)
        assert measured[0].samefile(tmp_path / "kept")
    run(*arguments, tmp_path / "undisturbed", check=True)
    assert read_result(out / "x").report == read_result(tmp_path / "undisturbed" / "x").report
    assert names(out) == ["summary.csv", "x"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_row_contradicts_a_report_after_the_call_is_killed(slide, out, tmp_path, ending):
    out, slow = shutil.copytree(out, tmp_path / "out"), write_slide(tmp_path / "x.tif", 1100, 1100)
    report = out / "Doe_Jane" / "report.json"
    before = report.read_bytes()
    options = ["--out", out, "--workers", "1", "--min-cells", "10", "--threshold", "5"]
    with subprocess.Popen([COMMAND, "analyze", slide, slow, *options]) as process:
        until(lambda: report.read_bytes() != before or process.poll() is not None, pause=0.005)
        process.send_signal(ending)
    assert process.returncode == -ending
    assert read_result(report.parent).report["plasma"]["threshold_percent"] == 5
    rows = summary(out).to_dict("records")
    assert [row["threshold_percent"] for row in rows] in ([], [5])


def test_biopsies_that_ended_before_an_interruption_are_not_analysed_again(
    slide, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    requests = collect_biopsies([slide], mpp=None, roi=None, exclude=out)

    def analysed(interrupted, **options):
        steps = []
        protocol = choose_protocol(**options)
        outcomes = analyze_biopsies(requests, protocol, out, 1, lambda *step: steps.append(step))
        next(outcomes)
        outcomes.close() if interrupted else list(outcomes)
        return bool(steps)

    assert analysed(interrupted=True)
    assert analysed(interrupted=True, threshold_percent=5)
    monkeypatch.setitem(CONTRACTS, Step.REPORT, CONTRACTS[Step.REPORT]._replace(version=99))
    assert analysed(interrupted=True, threshold_percent=5)
    assert not analysed(interrupted=False, threshold_percent=5)
    assert names(out) == ["Doe_Jane", "summary.csv"]
    assert summary(out)["threshold_percent"].tolist() == [5]


def test_cuda_is_never_replaced_by_the_cpu_in_silence(slide, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = run("analyze", slide, "--out", tmp_path, "--device", "cuda")
    assert done.returncode == 1
    assert "CUDA was asked for but cannot be used" in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, pathotyper.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "flask"} & set(loaded)


def test_a_copy_of_a_slide_is_not_counted_twice(slide, tmp_path):
    (tmp_path / "copy.tif").write_bytes(slide.read_bytes())
    with pytest.raises(SlideRejected, match="copy of another slide") as caught:
        pathotyper.analyze([slide, tmp_path / "copy.tif"])
    assert caught.value.__notes__[0].startswith("copy.tif: ")


def test_commands_for_a_laptop_need_no_module_that_windows_lacks(embedded, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import psutil, sys\n"  # It chooses its own imports by the system.
        "sys.modules.update(dict.fromkeys(['fcntl', 'resource', 'termios', 'grp', 'pwd']))"
    )
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"PYTHONPATH": paths, "PATHOTYPER_KEY": embedded.new_key(study="w")}
    slide = write_slide(tmp_path / "a.tif")
    for command in (
        ["analyze", slide, "--out", "analysed"],
        ["submit", slide, "--out", "submitted", "--url", embedded.url],
        ["doctor"],
    ):
        done = run(*command, env=environment, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("module", "times", "status", "advice"),
    [
        ("click", 1, 130, "Nothing has been changed."),
        ("numpy", 1, 130, "The same command resumes."),
        ("numpy", 2, -signal.SIGINT, "The same command resumes."),
    ],
)
def test_early_or_second_ctrl_c_gets_one_line(tmp_path, module, times, status, advice):
    program = f"""if True:
        import runpy, signal, sys
        def interrupt(event, details):
            if event == "import" and details[0] == {module!r}:
                for _ in range({times}):
                    try:
                        signal.raise_signal(signal.SIGINT)
                    except KeyboardInterrupt:
                        pass
                raise ImportError("as a C extension reports it")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(interrupt)
        runpy.run_module("pathotyper", run_name="__main__")"""
    command = [sys.executable, "-c", program, "analyze", "a.tif", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (status, f"Interrupted. {advice}")


def test_server_on_windows_is_sent_to_wsl(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    assert "WSL" in CliRunner().invoke(main, ["serve"]).output


@pytest.mark.parametrize(("free_gib", "workers"), [(0.1, 1), (3, 4), (64, 16)])
def test_workers_follow_memory_as_well_as_cores(monkeypatch, free_gib, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    monkeypatch.setattr(runner, "available_bytes", lambda: int(free_gib * 2**30))
    assert runner.default_workers() == workers


def test_identical_files_are_flagged_across_calls_and_in_the_cohort_table(tmp_path):
    for name, content in zip("abc", [copied := picture(), picture(), copied], strict=True):
        (tmp_path / f"{name}.png").write_bytes(content)
    out, fields = tmp_path / "out", {"subject": "007", "accession": "H1", "block": "A"}
    first = pathotyper.analyze(tmp_path / "a.png", 0.5, out=out, workers=1, **fields).report
    assert (first["biopsy"]["accession"], first["provenance"]["slides"][0]["block"]) == ("H1", "A")
    options = f"--mpp 0.5 --workers 1 --site leeds --out {out}"
    done = CliRunner().invoke(main, f"analyze {tmp_path}/b.png {tmp_path}/c.png {options}")
    assert (done.exit_code, done.stderr.count("c has the same scan as a.")) == (0, 1)
    assert summary(out)["same_scan_as"].fillna("").to_dict() == {"a": "c", "b": "", "c": "a"}
    assert summary(out)["site"].dropna().to_dict() == {"b": "leeds", "c": "leeds"}
    (flag,) = cohort_runs.run(f"cohort table {out}", tmp_path / "table")["problems"]
    assert (flag["lines"], "same scan" in flag["problem"]) == ("2, 4", True)
