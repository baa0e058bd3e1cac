"""Decoders at their worst. A decoder pool's processes import this module."""

import os
import signal
import threading


def crash(file):
    os.kill(os.getpid(), signal.SIGKILL)


def hang(file):
    threading.Event().wait(600)


def sign_and_hang(file):
    file.write_text(str(os.getpid()))
    hang(file)


def gossip(file):
    print("Jane Doe", flush=True)
    os.write(2, b"Jane Doe")
    raise ValueError("Jane Doe")


def process_id(file):
    return os.getpid()
