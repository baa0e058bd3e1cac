import itertools
import time

import pytest
from prometheus_client import REGISTRY

from pathotyper.analysis.devices import working_gpus
from pathotyper.errors import DeviceUnavailable
from pathotyper.server.biopsies.changes import retry_biopsy
from pathotyper.server.biopsies.versions import list_versions
from pathotyper.server.worker import resources
from pathotyper.server.worker.cuda import require_cuda
from pathotyper.server.worker.retries import STORE_TRIES, TRIES
from tests.support.gpus import T4, ImitatedGpus
from tests.support.samples import undisturbed, until


def tries(step, outcome):
    labels = {"step": step, "outcome": outcome}
    return REGISTRY.get_sample_value("pathotyper_tasks_total", labels) or 0


def test_full_disk_ends_in_a_failure_that_says_so_and_can_be_retried(bench):
    bench.fault("full Measures")
    bench.start(retry_seconds=0.001)
    biopsy = bench.post()
    state = bench.ended(biopsy)
    assert state.status == "failed"
    assert "No space left on device" in state.error
    until(lambda: not bench.traces("scratch"))
    bench.fault("")
    retry_biopsy(bench.records, bench.caller, biopsy)
    assert bench.result(biopsy) == undisturbed()


def test_outage_uses_no_tries(bench):
    before = tries("report", "retried")
    bench.fault("down report.html")
    bench.start(retry_seconds=0.001)
    biopsy = bench.post()
    until(lambda: tries("report", "retried") > before + STORE_TRIES)
    bench.fault("")
    assert bench.result(biopsy) == undisturbed()
    until(lambda: len(bench.traces("cells.parquet")) == 1)


@pytest.mark.parametrize(
    ("fault", "settings", "cause", "retries"),
    [
        ("crash", {}, "ended its process 3 times", 0),
        ("bug", {}, "failed unexpectedly (ValueError)", TRIES - 1),
        ("stall", {"task_seconds": 1, "lease_seconds": 2}, "took over 1 seconds", 0),
    ],
)
def test_task_that_never_succeeds_fails_its_biopsy(bench, fault, settings, cause, retries):
    before = tries("survey", "retried")
    bench.fault(f"{fault} Overview")
    bench.start(**settings)
    assert cause in bench.ended(bench.post(side_px=256)).error
    assert tries("survey", "retried") - before == retries


def test_slide_that_hangs_its_reader_holds_up_no_other_and_a_slow_one_still_ends(bench):
    bench.fault("stall BlockPixels-0-2-")  # only the larger slide has this row of blocks
    bench.start(examine_seconds=1, lease_seconds=4, analyses_at_once=1, window=16)
    hanging = bench.post()
    until(bench.struck)
    assert bench.ended(bench.post(side_px=256)).status == "succeeded"
    assert bench.state(hanging).status == "running"
    bench.fault("")
    assert bench.result(hanging) == undisturbed()


def test_slow_fetch_of_a_slide_is_not_taken_for_a_decoder_that_hangs(bench, monkeypatch):
    copy_slide = resources.copy_slide

    def slowly(*arguments):
        time.sleep(3.2)
        return copy_slide(*arguments)

    bench.start(examine_seconds=2, lease_seconds=4)
    bench.ended(bench.post(side_px=256))  # so that no import counts as reading
    before = tries("survey", "returned")
    monkeypatch.setattr(resources, "copy_slide", slowly)
    assert bench.ended(bench.post(seed=1, side_px=256)).status == "succeeded"
    assert tries("survey", "returned") == before


def test_outage_that_never_ends_fails_the_biopsy(bench):
    bench.fault("down Overview")
    bench.start(outage_seconds=0.3)
    assert bench.ended(bench.post(side_px=256)).error == "The store is unreachable."


def test_rejected_slide_is_not_tried_again(bench):
    before = tries("survey", "retried")
    bench.start()
    assert "µm" in bench.ended(bench.post(side_px=256, mpp=4.0)).error
    assert tries("survey", "retried") == before


def test_messages_that_come_twice_or_never_give_one_report(bench):
    calls = itertools.count()

    def unreliable(publish):
        return lambda queue, ids: publish(queue, [] if next(calls) % 7 == 0 else [*ids, *ids])

    before = tries("detect", "succeeded")
    bench.start(processes=2, wrap=unreliable, lost_seconds=0.2)
    biopsy = bench.post()
    assert bench.result(biopsy) == undisturbed()
    assert len(list_versions(bench.records, bench.caller, biopsy)) == 1
    assert tries("detect", "succeeded") - before == 9


def test_long_task_keeps_its_lease_and_a_stop_gives_it_back(bench):
    lost = REGISTRY.get_sample_value("pathotyper_recovered_tasks_total", {"lost": "lease"})
    returned = tries("label", "returned")
    bench.fault("stall TissueLabels")
    bench.start(lease_seconds=2)
    biopsy = bench.post()
    until(bench.struck)
    time.sleep(3)
    bench.stop()
    assert REGISTRY.get_sample_value("pathotyper_recovered_tasks_total", {"lost": "lease"}) == lost
    assert tries("label", "returned") == returned + 1
    bench.fault("")
    bench.start()
    assert bench.result(biopsy) == undisturbed()


def test_worker_whose_gpu_has_died_fails_no_biopsy_and_says_so(
    bench, tmp_path, monkeypatch, request
):
    gpus = ImitatedGpus(tmp_path / "gpus", T4)
    monkeypatch.syspath_prepend(gpus.folder)
    request.addfinalizer(working_gpus.cache_clear)
    require_cuda()
    gpus.fail("always")
    before = tries("label", "returned")
    bench.start(require_cuda=True, device="cuda")
    biopsy = bench.post(side_px=256)
    until(lambda: tries("label", "returned") > before or not bench.state(biopsy).under_way)
    assert bench.state(biopsy).under_way
    with pytest.raises(DeviceUnavailable, match="GPU has stopped working"):
        bench.services.worker.check_alive()
