import pytest

from tests.support.reviewed import Reviewed


@pytest.fixture
def biopsy(embedded):
    return Reviewed(embedded)
