import json
import re
import subprocess

from pathotyper.cli.worker import SERVICES
from pathotyper.server.tasks.queues import QUEUES
from pathotyper.server.worker.loop import SIDE_QUEUES
from tests.support.deployments import PROGRAM
from tests.support.samples import analyzed, small_block_key, undisturbed
from tests.support.servers import free_port


def test_real_slide_gives_the_cells_and_the_call_of_analyze(deployment, data):
    slide = data / "slides/brightfield/cmu-1-small-region.svs"
    key = deployment.run("keys", "create", "--study", "real", "--role", "submitter").strip()
    assert deployment.result(deployment.post(slide, key, mpp=None), key) == analyzed(slide, None)


def test_logs_are_json_with_the_biopsy_and_metrics_count_its_work(deployment, slide):
    key = small_block_key(deployment)
    biopsy_id = deployment.post(slide, key)
    assert deployment.result(biopsy_id, key) == undisturbed()
    logs = "".join(map(deployment.log, deployment.processes))
    lines = [json.loads(line) for line in logs.splitlines()]
    assert {"survey", "detect", "type"} < {n.get("step") for n in lines if biopsy_id in n.values()}
    metrics = "".join(deployment.probe(n, "/metrics").data.decode() for n in deployment.processes)
    for sample in (
        'pathotyper_tasks_total{outcome="succeeded",step="detect"}',
        'pathotyper_device{device="cpu"}',
        'pathotyper_biopsies{status="succeeded"}',
    ):
        assert re.search(re.escape(sample) + " [1-9]", metrics)
    assert "Doe" not in logs + metrics


def test_second_server_on_a_folder_is_refused(embedded):
    command = [PROGRAM, "serve", "--data", embedded.settings["data"], "--port", str(free_port())]
    second = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert second.returncode == 1
    assert "Another server is using" in second.stderr


def test_embedded_server_stops_cleanly(embedded):
    assert embedded.stop("serve") == 0
    embedded.start("serve")


def test_every_queue_has_its_service():
    beside = {queue for service in SERVICES for queue in SIDE_QUEUES.get(service, ())}
    assert {*SERVICES, *beside} == QUEUES.keys()
