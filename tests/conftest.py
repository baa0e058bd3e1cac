import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.no_skips",
    "tests.support.servers",
    "tests.support.provider",
    "tests.support.fixtures",
]

# No test may ask a cloud for a role's keys, wherever it runs.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public images and slides. Tests that use it are skipped without it."""
    folder = os.environ.get("PATHOTYPER_TEST_DATA")
    if not folder:
        pytest.skip("PATHOTYPER_TEST_DATA is not set")
    return Path(folder).resolve()
