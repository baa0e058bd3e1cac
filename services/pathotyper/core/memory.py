"""How much memory is free, and seeing to it that a task's process dies first when none is."""

import contextlib
import os
import re
import threading
import time
from pathlib import Path

import psutil

KILLED = 137
"""The exit status of a process that was ended for its memory, as a shell gives it."""

_CONTAINER = Path("/sys/fs/cgroup")
_FULL = 0.9
_CULPRIT = 0.25
"""Shares of a container's limit: of all its processes together, and of the one that must go."""
_PAUSE_SECONDS = 0.05
_SHORTAGE = re.compile(
    r"bad[_ ]alloc|out of memory|insufficient memory|(failed to|cannot) allocate|alloc_failed"
    r"|smaller than requested bytes|failed to map segment|can't start new thread",
    re.IGNORECASE,
)


def available_bytes() -> int:
    """Return the machine's free memory, or the container's limit if that is less."""
    free = int(psutil.virtual_memory().available)
    with contextlib.suppress(OSError, ValueError):  # without a limit, it holds "max"
        return min(free, int((_CONTAINER / "memory.max").read_text()))
    return free


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an error says so, in the way of any library that an analysis uses."""
    return isinstance(error, MemoryError) or bool(_SHORTAGE.search(str(error)))


def exit_before_out_of_memory(container: Path = _CONTAINER) -> None:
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
    os._exit(KILLED)


def _number(file: Path, name: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(name) + 1])
