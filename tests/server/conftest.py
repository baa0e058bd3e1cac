import pytest

from tests.support.records import new_caller, noise_slide, records

__all__ = ["records"]


@pytest.fixture
def admin(records):
    return new_caller(records, user="ada")


@pytest.fixture
def slide(tmp_path):
    return noise_slide(tmp_path)
