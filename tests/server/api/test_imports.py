import subprocess
import sys


def test_the_api_starts_without_the_libraries_that_posting_a_biopsy_does_not_need():
    code = "import sys, pathotyper.server.api.app; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"numba", "onnxruntime", "pandas", "pyarrow", "scipy", "sklearn", "xgboost"}
    assert not heavy & set(done.stdout.split())
