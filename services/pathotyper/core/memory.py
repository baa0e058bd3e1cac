"""Seeing to it that, when memory runs out, a process that decodes slides dies and no service."""

import contextlib
import os
import threading
import time
from pathlib import Path

_FULL = 0.9
_CULPRIT = 0.25
"""Shares of a container's limit: of all its processes together, and of the one that must go."""
_PAUSE_SECONDS = 0.05


def exit_before_out_of_memory(container: Path = Path("/sys/fs/cgroup")) -> None:
    """Have this process, and not its parent, end when memory runs out.

    The parent outlives it, and reports its death. Only Linux has these files.
    """
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Kubernetes has the kernel kill all of a container at its limit, so leave before that.
    with contextlib.suppress(OSError, ValueError):  # without a limit, it holds "max"
        limit_bytes = int((container / "memory.max").read_text())
        threading.Thread(target=_watch, args=(container, limit_bytes), daemon=True).start()


def _watch(container: Path, limit_bytes: int) -> None:
    """It counts anonymous memory only, since the kernel can drop the pages of files."""
    while not (
        _number(Path("/proc/self/status"), "RssAnon:") * 1024 > _CULPRIT * limit_bytes
        and _number(container / "memory.stat", "anon") > _FULL * limit_bytes
    ):
        time.sleep(_PAUSE_SECONDS)
    os._exit(1)


def _number(file: Path, name: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(name) + 1])
