"""Deployments that all tests share. A test leaves every process and server running."""

import pytest

from tests.support.deployments import Cluster, EmbeddedServer

QUICK = {
    "lease_seconds": 6,
    "sweep_seconds": 0.5,
    "lost_seconds": 2,
    "retry_seconds": 0.5,
    "webhook_hosts": "127.0.0.1",
}


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with EmbeddedServer(tmp_path_factory.mktemp("embedded"), **QUICK) as server:
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, pgbouncer, rabbitmq, s3):
    """Behind a pooler. The other clusters of the tests reach PostgreSQL directly."""
    # It idles for most of the run, and six workers' quick sweeps would take a fifth of a core.
    settings = QUICK | {"sweep_seconds": 2}
    with Cluster(tmp_path_factory.mktemp("cluster"), pgbouncer, rabbitmq, s3, **settings) as shared:
        yield shared


@pytest.fixture(
    scope="session", params=[pytest.param("embedded", marks=pytest.mark.long), "cluster"]
)
def deployment(request):
    return request.getfixturevalue(request.param)
