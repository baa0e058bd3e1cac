import json
import subprocess
import sys
from datetime import datetime

import pytest

SERVICE = """
import logging, threading
from pathotyper.errors import StoreUnavailable
from pathotyper.server.telemetry import configure_logging, log_context

configure_logging("nuclei")
log = logging.getLogger("pathotyper.server.worker")
with log_context(biopsy="b1"):
    with log_context(task=7):
        log.info("two\\nlines", extra={"seconds": 1.5})
        other = threading.Thread(target=log.info, args=("elsewhere",))
        other.start()
        other.join()
    try:
        raise StoreUnavailable("The store is full.") from OSError("patient-name.svs")
    except StoreUnavailable:
        log.exception("failed")
logging.getLogger("tifffile").error("bad tag in patient-name.svs")
logging.getLogger("urllib3").info("chatter")
"""


@pytest.fixture(scope="module")
def lines():
    done = subprocess.run([sys.executable, "-c", SERVICE], capture_output=True, check=True)
    return [json.loads(line) for line in done.stderr.splitlines()]


def test_line_holds_its_message_extras_and_context(lines):
    assert lines[0] == {
        "time": lines[0]["time"],
        "level": "info",
        "service": "nuclei",
        "logger": "pathotyper.server.worker",
        "message": "two\nlines",
        "biopsy": "b1",
        "task": 7,
        "seconds": 1.5,
    }
    assert datetime.fromisoformat(lines[0]["time"]).tzname() == "UTC"


def test_ids_stay_within_their_thread_and_block(lines):
    ids = [(line.get("biopsy"), line.get("task")) for line in lines]
    assert ids == [("b1", 7), (None, None), ("b1", None)]


def test_only_our_own_error_messages_are_logged(lines):
    error = lines[2]["error"]
    assert (error["message"], error["cause"]["type"]) == ("The store is full.", "OSError")
    assert "patient-name" not in json.dumps(lines)
