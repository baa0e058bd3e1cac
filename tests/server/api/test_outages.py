"""The application in this process, with one dependency broken at a time."""

import io
import socket
import threading
from dataclasses import replace

import pytest
from pydantic import SecretStr

from pathotyper.core.store.s3 import S3Store
from pathotyper.errors import PathotyperError
from pathotyper.server.api import create_app
from pathotyper.server.db import open_records
from pathotyper.server.db.schema import migrate
from pathotyper.server.settings import load_settings
from pathotyper.server.studies.keys import create_key
from pathotyper.server.tasks.broker import Broker
from tests.support.calls import picture
from tests.support.samples import until
from tests.support.servers import HOST


@pytest.fixture
def dead_address():
    """Ours, so nobody else can listen there."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield f"{HOST}:{holder.getsockname()[1]}"


@pytest.fixture
def healthy(tmp_path):
    records = open_records(load_settings(tmp_path))
    migrate(records)
    yield records
    records.database.close()


def visitor(records, broker=None, **options):
    return create_app(records, broker or Broker("memory://outages"), **options).test_client()


def post(client, healthy):
    headers = {"Authorization": f"Bearer {create_key(healthy, 'trial', 'submitter')}"}
    form = {"slide": (io.BytesIO(picture()), "a.png"), "mpp": "0.5"}
    return client.post("/v1/biopsies", data=form, headers=headers)


def test_post_is_accepted_without_the_broker(healthy, dead_address):
    broker = Broker(f"amqp://{dead_address}/")
    client = visitor(replace(healthy, publish=broker.publish), broker)
    assert post(client, healthy).status_code == 202
    checks = {"database": "up", "store": "up", "broker": "down"}
    until(lambda: client.get("/readyz").json == {"status": "degraded", "checks": checks}, 30)


@pytest.mark.parametrize("part", ["database", "store"])
def test_without_the_database_or_the_store_the_answer_is_to_retry(healthy, dead_address, part):
    servers = {"database_url": SecretStr(f"postgresql://{dead_address}/a")}
    broken = {
        "database": open_records(healthy.settings.model_copy(update=servers)).database,
        "store": S3Store(f"http://{dead_address}", "bucket", "a", "b"),
    }
    client = visitor(replace(healthy, **{part: broken[part]}))
    for response in (post(client, healthy), client.get("/readyz")):
        assert (response.status_code, response.mimetype) == (503, "application/problem+json")
        assert response.headers["Retry-After"]
        assert part in response.json["detail"]
        assert HOST not in response.text
    assert client.get("/healthz").status_code == 200
    assert f"pathotyper_database_up {int(part != 'database')}" in client.get("/metrics").text


def test_disk_that_takes_no_file_is_the_servers_fault(healthy):
    client = visitor(healthy)
    (healthy.settings.data / "incoming").touch()
    assert post(client, healthy).status_code == 503


def test_readiness_does_not_hang_with_a_dependency(healthy):
    released, checks = threading.Event(), []

    class Hanging:
        def check(self):
            checks.append("begun")
            released.wait(120)

    client = visitor(replace(healthy, store=Hanging()))
    assert [client.get("/readyz").status_code for _ in range(2)] == [503, 503]
    assert checks == ["begun"]
    released.set()
    until(lambda: client.get("/readyz").status_code == 200)


def test_health_fails_with_the_workers_of_the_same_process(healthy):
    def dead():
        raise PathotyperError("A thread has ended.")

    assert visitor(healthy, check_alive=dead).get("/healthz").status_code == 503


def test_metrics_stay_behind_the_proxy(healthy):
    client = visitor(healthy)
    assert "pathotyper_biopsies" in client.get("/metrics").text
    assert client.get("/metrics", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 404
