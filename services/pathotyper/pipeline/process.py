"""A process that runs tasks one at a time, so that a decoder's crash loses only one."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time

from pathotyper.errors import TaskCrashed
from pathotyper.workspace import Task, Workspace

_TRIES = 3
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TIFFFILE_NUM_THREADS"),
    "1",
)


class TaskProcess:
    """Started on first use, and again after a crash.

    The pools of `multiprocessing` would not do: one crash breaks a whole pool, and their children
    run the caller's script again unless it guards its main block.
    """

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._workspace: Workspace | None = None
        self._closed = False

    def run(self, task: Task, workspace: Workspace) -> None:
        """Run a task to its end, and raise any `PathotyperError` that it raised."""
        for _ in range(_TRIES):
            if self._closed:
                break
            try:
                failure = self._exchange(task, workspace)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self._stop()
                continue
            if failure is not None:
                raise failure
            return
        raise TaskCrashed(
            f"The {task.step} step ended its process {_TRIES} times. "
            "The slide may be damaged, or memory short: try fewer --workers."
        )

    def close(self) -> None:
        """End the process, even in the middle of another thread's `run`."""
        self._closed = True
        self._stop()

    def _exchange(self, task: Task, workspace: Workspace) -> BaseException | None:
        child = self._child = self._child or _start()
        assert child.stdin is not None
        assert child.stdout is not None
        pickle.dump((task, None if workspace == self._workspace else workspace), child.stdin)
        child.stdin.flush()
        self._workspace = workspace
        outcome: BaseException | None = pickle.load(child.stdout)
        return outcome

    def _stop(self) -> None:
        child, self._child, self._workspace = self._child, None, None
        if child is not None:
            with contextlib.suppress(BrokenPipeError), child:
                child.kill()


def die_with_parent() -> None:
    """From now on, end this process soon after its parent is killed."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start() -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(entry for entry in sys.path if entry)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "pathotyper.pipeline.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
    )
