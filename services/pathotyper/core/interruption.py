"""Ctrl-C, which gets one line however early or often it comes."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible(advice: str = "") -> Iterator[None]:
    """Unwind the block at the first Ctrl-C, and exit with 130. A second ends the process."""
    heard = False

    def hear(*_: object) -> None:
        nonlocal heard
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        heard = True
        # A C extension prints the error that stops its import, and Python one from a finaliser.
        sys.excepthook = lambda *error: None
        sys.unraisablehook = lambda error: None
        os.write(2, f"\nInterrupted. {advice}".rstrip().encode() + b"\n")
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        if heard:  # A library that was being imported may have turned it into another error.
            raise SystemExit(128 + signal.SIGINT)
        if signal.getsignal(signal.SIGINT) is hear:
            signal.signal(signal.SIGINT, signal.default_int_handler)
