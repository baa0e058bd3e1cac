import pytest

from tests.support.samples import drawn_slide


@pytest.fixture(scope="session")
def slide(tmp_path_factory):
    return drawn_slide(tmp_path_factory.mktemp("slide") / "Jane Doe.tif")
