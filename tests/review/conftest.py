import pytest

from tests.review.biopsies import Reviewed


@pytest.fixture
def biopsy(embedded):
    return Reviewed(embedded)
