import subprocess
import sys

import pytest

MIB = 2**20
PROGRAM = """
import pathlib, sys, time
from pathotyper.core.memory import exit_before_out_of_memory
pixels = b"x" * int(sys.argv[2])
exit_before_out_of_memory(pathlib.Path(sys.argv[1]))
time.sleep(float(sys.argv[3]))
print(pathlib.Path("/proc/self/oom_score_adj").read_text())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize(
    ("limit", "all_mib", "own_mib", "dies"),
    [
        (200 * MIB, 190, 60, True),
        (200 * MIB, 190, 1, False),
        (200 * MIB, 150, 60, False),
        ("max", 190, 60, False),
    ],
)
def test_only_a_large_process_in_a_full_container_leaves(tmp_path, limit, all_mib, own_mib, dies):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    (tmp_path / "memory.stat").write_text(f"anon {all_mib * MIB}\nfile {900 * MIB}\n")
    arguments = map(str, (tmp_path, own_mib * MIB, 60 if dies else 0.3))
    done = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True)
    assert (done.returncode, done.stdout.strip()) == ((137, b"") if dies else (0, b"1000"))
    assert not done.stderr
