"""One browser and one embedded server for all. Any error in a console fails the test."""

import pytest

from pathotyper.server.studies.studies import repin_study
from tests.support.browsing import CHROMIUM, Tabs, chromium
from tests.support.calls import User
from tests.support.samples import drawn_slide


# Its event loop would get in the way of other folders' tests, so it ends with each module.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tabs(browser, embedded):
    """`tabs.open(user.key, "/biopsies/ID")` gives a Playwright page."""
    tabs = Tabs(browser, embedded.url)
    yield tabs
    tabs.close()
    assert tabs.errors == []


@pytest.fixture
def any_tabs(browser, deployment):
    """Like `tabs`, but on the embedded server and on the real ones in turn."""
    tabs = Tabs(browser, deployment.url)
    yield tabs
    tabs.close()
    assert tabs.errors == []


def new_reviewer(server):
    """An admin of a new study, in which a drawn slide has enough cells for a call."""
    user = User(server, user="Reviewer A")
    repin_study(server.records, user.study, "Small slides", min_cells=10)
    return user


@pytest.fixture
def user(embedded):
    return new_reviewer(embedded)


@pytest.fixture(scope="session")
def slide(tmp_path_factory):
    """640 px a side, at 0.5 µm/px, which it does not state."""
    return drawn_slide(tmp_path_factory.mktemp("slide") / "Jane Doe.tif")


@pytest.fixture(scope="session")
def analysed(embedded, slide):
    """A user, and the id of a biopsy with a report. Tests share it, so they leave it as it is."""
    user = new_reviewer(embedded)
    path = user.reported(slide.read_bytes(), subject="S01", visit="week 0")
    return user, path.rpartition("/")[2]
