import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pathotyper.client import verify_webhook
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.deliveries import list_deliveries
from pathotyper.server.studies.studies import webhook_secret
from pathotyper.server.worker import webhooks
from pathotyper.server.worker.chores import do_chore
from pathotyper.server.worker.failing import fail
from pathotyper.server.worker.sweeping import sweep
from tests.support.records import finish, new_caller, noise_slide, records, submit, take, tuned

__all__ = ["records"]


@pytest.fixture
def receiver():
    """Answers with each of its `statuses` in turn, and keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.requests.append((self.path, dict(self.headers), body))
            self.send_response(server.statuses.pop(0))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hooked(records, receiver, tmp_path):
    host = f"127.0.0.1:{receiver.server_port}"
    records, caller = tuned(records, webhook_hosts=(host,), retry_seconds=0), new_caller(records)
    biopsy = submit(records, caller, noise_slide(tmp_path), callback_url=f"http://{host}/hook")
    return records, biopsy.id, lambda: list_deliveries(records, caller, biopsy.id)


def do_chores(records):
    while lease := take(records, "chores"):
        do_chore(records, lease)()
        sweep(records)


def test_new_version_is_announced_with_a_signature_until_it_is_accepted(hooked, receiver):
    records, biopsy_id, deliveries = hooked
    receiver.statuses = [500, 307, 204]
    finish(records, "lymphoid")
    do_chores(records)
    assert [(d.status, d.attempts) for d in deliveries()] == [("delivered", 3)]
    assert [path for path, *_ in receiver.requests] == ["/hook"] * 3
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 1
    _, headers, body = receiver.requests[-1]
    secret = webhook_secret(records, "trial")
    with pytest.raises(InputRejected, match="signature"):
        verify_webhook(secret, headers, body + b" ")
    event = verify_webhook(secret, headers, body)
    assert event["type"] == "report.created"
    assert event["data"].items() >= {"id": biopsy_id, "version": 1, "pathotype": "lymphoid"}.items()


def test_failure_is_announced_and_a_deaf_receiver_is_given_up(hooked, receiver, monkeypatch):
    records, _, deliveries = hooked
    monkeypatch.setattr(webhooks, "MAX_ATTEMPTS", 2)
    receiver.statuses = [503, 503]
    fail(records, take(records), "The slide is damaged.")
    do_chores(records)
    assert json.loads(receiver.requests[0][2])["data"]["error"] == "The slide is damaged."
    assert [(d.status, d.error) for d in deliveries()] == [
        ("abandoned", "The receiver answered 503.")
    ]


def test_host_that_is_no_longer_allowed_gets_nothing(hooked, receiver):
    records, _, deliveries = hooked
    finish(records)
    do_chores(tuned(records, webhook_hosts=()))
    assert not receiver.requests
    assert "not allowed" in deliveries()[0].error
