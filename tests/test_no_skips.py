import os
import subprocess
import sys

import pytest

from tests.support.manual import ROOT


@pytest.mark.parametrize(
    "code",
    ['def test_it(): pytest.skip("no data")', 'pytest.importorskip("absent", reason="no data")'],
)
def test_skipped_test_or_module_fails_in_ci(tmp_path, code):
    (tmp_path / "test_it.py").write_text(f"import pytest\n{code}")
    variables = {"PATHOTYPER_TEST_NO_SKIPS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.support.no_skips"],
        cwd=tmp_path,
        env=os.environ | variables | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "No test may be skipped here. Skipped: no data" in done.stdout
