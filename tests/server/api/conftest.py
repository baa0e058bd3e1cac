import pytest

from tests.support.calls import User


@pytest.fixture
def user(deployment):
    """On each backend in turn."""
    return User(deployment, user="ada")


@pytest.fixture
def local_user(embedded):
    """Where the backend makes no difference."""
    return User(embedded, user="ada")
