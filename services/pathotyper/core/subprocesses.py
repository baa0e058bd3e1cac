"""A process that calls functions for its parent, so that a crash loses only one call."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeVar

from pathotyper.core.memory import KILLED, exit_before_out_of_memory, is_out_of_memory
from pathotyper.errors import PathotyperError

_T = TypeVar("_T")

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TIFFFILE_NUM_THREADS"),
    "1",
)
_CHILD = f"""
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__name__} import _serve
_serve()
"""
"""The parent decides what Ctrl-C means, even while the child is still importing."""
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Each block's arrays are megabytes of fresh memory, whose page faults cost 5% of the time."""


class ProcessEnded(RuntimeError):
    """The process crashed, was killed or was closed before it answered."""

    was_killed = False
    """Whether it ended as those do that are ended for their memory."""


class _Message(NamedTuple):
    content: tuple[object, ...]


class Subprocess:
    """One child on one core. Functions, their arguments and their results travel as pickles.

    The pools of `multiprocessing` would not do: one crash breaks a whole pool, and their children
    run the caller's script again unless it guards its main block.
    """

    def __init__(self, prepare: Callable[[], None]) -> None:
        """Each new child calls `prepare` before anything else."""
        self._prepare = prepare
        self._child: subprocess.Popen[bytes] | None = None

    def ensure_running(self) -> bool:
        """Start a child unless the last one still answers, and return whether it is a new one."""
        # `poll` would pass a killed process until all its threads are gone.
        with contextlib.suppress(ProcessEnded):
            self.call(os.getpid)
            return False
        search_path = os.pathsep.join(entry for entry in sys.path if entry)
        with _ctrl_c_held():
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _CHILD],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_HUGE_PAGES | os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            )
        self.call(self._prepare)
        return True

    def call(
        self,
        function: Callable[..., _T],
        *arguments: object,
        on_message: Callable[..., None] = lambda *content: None,
    ) -> _T:
        """Return `function(*arguments)` from the child, or raise its `PathotyperError` here.

        Any other exception ends the child. `on_message` hears each of its calls of `tell_parent`.
        """
        try:
            outcome: _T | PathotyperError | _Message = self._exchange((function, arguments))
            while isinstance(outcome, _Message):
                on_message(*outcome.content)
                outcome = self._exchange(None)
        except BaseException:  # the child has ended, or is still at work
            self.close()
            raise
        if isinstance(outcome, PathotyperError):
            raise outcome
        return outcome

    def close(self) -> None:
        """Kill the child, even in the middle of another thread's call."""
        child, self._child = self._child, None
        if child is not None:
            with contextlib.suppress(BrokenPipeError), child:
                child.kill()

    def _exchange(self, request: object | None) -> Any:
        if (child := self._child) is None:
            raise ProcessEnded
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            if request is not None:
                pickle.dump(request, child.stdin)
                child.stdin.flush()
            return pickle.load(child.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            ended = ProcessEnded()
            with contextlib.suppress(subprocess.TimeoutExpired):
                ended.was_killed = child.wait(timeout=1) in (KILLED, 128 - KILLED)
            raise ended from None


@contextlib.contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A child inherits this, and so is deaf to Ctrl-C even while Python itself is starting."""
    if sys.platform == "win32":
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


_to_parent: BinaryIO


def tell_parent(*content: object) -> None:
    """Pass these arguments from a child to the `on_message` of the call in hand."""
    _send(_Message(content))


def _send(message: object) -> None:
    pickle.dump(message, _to_parent)
    _to_parent.flush()


def _serve() -> None:
    global _to_parent
    exit_before_out_of_memory()
    die_with_parent()  # or it might write pixels after they have been cleared away
    _to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # or what a library prints would be sent
    try:
        with contextlib.suppress(EOFError, BrokenPipeError):  # the parent has gone
            while True:
                _send(_outcome(*pickle.load(sys.stdin.buffer)))
    except Exception as error:
        if is_out_of_memory(error):
            os._exit(KILLED)
        raise


def _outcome(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except PathotyperError as error:
        return error


def die_with_parent() -> None:
    """End this process soon after its parent is killed, from now on."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
