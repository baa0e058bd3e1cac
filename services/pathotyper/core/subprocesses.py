"""Processes that do what may crash, and talk to their parent through pipes."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from typing import BinaryIO

from pathotyper.core.memory import die_first

Child = subprocess.Popen[bytes]

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TIFFFILE_NUM_THREADS"),
    "1",
)
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Each block's arrays are megabytes of fresh memory, whose page faults cost 5% of the time."""


def start_child(module: str) -> Child:
    """Run a module that calls `become_child`, on one core."""
    search_path = os.pathsep.join(entry for entry in sys.path if entry)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_HUGE_PAGES | os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
    )


def kill_child(child: Child | None) -> None:
    if child is not None:
        with contextlib.suppress(BrokenPipeError), child:
            child.kill()


def become_child() -> BinaryIO:
    """The pipe to the parent. What a library prints goes to standard error instead."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    die_first()
    die_with_parent()  # or it might write pixels after they have been cleared away
    to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return to_parent


def die_with_parent() -> None:
    """From now on, end this process soon after its parent is killed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
