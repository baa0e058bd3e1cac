"""The program of an `Examiner`'s process: calls come on standard input, and outcomes go back."""

import contextlib
import errno
import os
import pickle
import signal
import sys
from collections.abc import Callable

from pathotyper.core.subprocesses import become_child
from pathotyper.errors import PathotyperError, SlideRejected, StoreUnavailable

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


def main() -> None:
    outcomes = become_child()
    import pathotyper.slides.incoming  # noqa: F401  # so that no file's time goes on imports

    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):  # what a decoder prints may quote the header
        os.dup2(silence, stream.fileno())
    with contextlib.suppress(EOFError, BrokenPipeError):  # the parent has gone
        while roll_call := sys.stdin.buffer.read(1):
            outcomes.write(roll_call)
            outcomes.flush()
            pickle.dump(_attempt(*pickle.load(sys.stdin.buffer)), outcomes)
            outcomes.flush()


def _attempt(seconds: float, function: Callable[..., object], *arguments: object) -> object:
    # The alarm ends the process even within a decoder's loop, and even if the parent has died.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function(*arguments)
    except PathotyperError as error:
        return error
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            return StoreUnavailable(f"A working file could not be written: {error.strerror}.")
        return SlideRejected(f"The file cannot be opened ({type(error).__name__}). Make it again.")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    main()
