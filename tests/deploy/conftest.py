import pytest

from tests.support.deployments import Cluster
from tests.support.fixtures import QUICK
from tests.support.manifests import tools


@pytest.fixture(scope="session", autouse=True)
def _skip_without_the_tools():
    tools()


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, rabbitmq, s3):
    """Seven processes that hold no other module's biopsies."""
    with Cluster(tmp_path_factory.mktemp("site"), postgres, rabbitmq, s3, **QUICK) as cluster:
        yield cluster
