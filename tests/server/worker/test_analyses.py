import json
import zipfile

from prometheus_client import REGISTRY

from pathotyper.analysis import Biopsy
from pathotyper.models.assays import Step
from pathotyper.models.bundles import selection
from pathotyper.server.biopsies import changes
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.studies.studies import repin_study
from pathotyper.slides import slide_sha256
from pathotyper.slides.incoming import examine_slide
from tests.support.samples import MPP, drawn_slide, undisturbed, until


def successes():
    labels = {step: {"step": step, "outcome": "succeeded"} for step in Step}
    return {s: REGISTRY.get_sample_value("pathotyper_tasks_total", labels[s]) or 0 for s in Step}


def test_new_threshold_reruns_reporting_alone_and_leaves_the_first_report(bench, monkeypatch):
    expected = undisturbed()
    bench.start()
    monkeypatch.setattr(selection, "STARTERS", bench.folder / "upgraded")
    biopsy = bench.post()
    assert bench.result(biopsy) == expected
    until(lambda: not bench.traces("scratch") and not bench.traces("cache/slide"))
    first, before = bench.files(biopsy).read("report.json"), successes()

    repin_study(bench.records, "trial", "Amendment", threshold_percent=99.0)
    changes.reanalyse_biopsy(bench.records, bench.caller, biopsy)
    second = json.loads(bench.files(biopsy).read("report.json"))
    assert (second["version"], second["supersedes"]) == (2, 1)
    assert second["plasma"]["threshold_percent"] == 99
    assert bench.files(biopsy, 1).read("report.json") == first
    until(lambda: successes() == before | {Step.REPORT: before[Step.REPORT] + 1})


def test_levels_may_be_zips_and_their_names_reach_nothing(bench, tmp_path_factory, caplog):
    caplog.set_level("DEBUG", "pathotyper")
    folder = tmp_path_factory.mktemp("slides")
    paths = [drawn_slide(folder / f"Doe-{seed}.tif", seed, 300) for seed in (1, 2)]
    with zipfile.ZipFile(folder / "Doe.zip", "w") as packed:
        packed.write(paths[1], "Doe/Doe.tif")
    bench.start()
    slides = [examine_slide(path, MPP) for path in (paths[0], folder / "Doe.zip")]
    biopsy = submit_biopsy(bench.records, bench.caller, Submission(Biopsy(), slides)).id
    report = bench.files(biopsy).read("report.json")
    details = json.loads(report)["provenance"]["slides"]
    assert [slide["sha256"] for slide in details] == list(map(slide_sha256, paths))
    assert b"Doe" not in report + caplog.text.encode()
    until(lambda: not bench.traces("Doe"))


def test_small_biopsy_does_not_wait_for_a_large_one_and_scratch_stays_small(bench):
    bench.start()
    large, most = bench.post(1, side_px=2048), 0
    until(lambda: bench.state(large).tasks_done)
    small = bench.post(2, side_px=256)

    def small_has_ended():
        nonlocal most
        most = max(most, len(bench.traces("BlockPixels")))
        return not bench.state(small).under_way

    until(small_has_ended)
    assert (bench.state(small).status, bench.state(large).status) == ("succeeded", "running")
    assert 0 < most <= 16  # of 65


def test_cancelled_analysis_loses_its_pixels_and_a_retry_gives_the_same_result(bench):
    bench.fault("stall Context")
    bench.start()
    biopsy = bench.post()
    until(bench.struck)
    assert bench.traces("BlockPixels")
    changes.cancel_biopsy(bench.records, bench.caller, biopsy)
    until(lambda: not bench.traces("scratch"))
    bench.fault("")
    changes.retry_biopsy(bench.records, bench.caller, biopsy)
    assert bench.result(biopsy) == undisturbed()


def test_deletion_removes_what_a_task_in_flight_writes_afterwards(bench):
    bench.fault("stall Preview")
    bench.start(lease_seconds=600)
    biopsy = bench.post()
    until(bench.struck)
    assert bench.traces(f"cache/slide-{biopsy}")
    changes.delete_biopsy(bench.records, bench.caller, biopsy)
    labels = {"step": "cut", "outcome": "superseded"}
    before = REGISTRY.get_sample_value("pathotyper_tasks_total", labels)
    bench.fault("")
    until(lambda: REGISTRY.get_sample_value("pathotyper_tasks_total", labels) != before)
    until(lambda: not bench.traces(biopsy))
