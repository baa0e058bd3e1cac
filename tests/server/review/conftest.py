import pytest

from pathotyper.server.worker.pool import Pool
from tests.support.desk import Desk
from tests.support.reviewed import Reviewed


@pytest.fixture
def biopsy(embedded):
    return Reviewed(embedded)


@pytest.fixture(scope="module")
def pool():
    yield (pool := Pool())
    pool.close()


@pytest.fixture
def desk(records, pool, tmp_path):
    return Desk(records, pool, tmp_path)
