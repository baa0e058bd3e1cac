"""gunicorn, with one process of many threads, so that limits and metrics need no sharing."""

import resource
import socket
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from pathotyper.errors import InputRejected
from pathotyper.server.api.connections import PatientWorker
from pathotyper.server.settings import ServiceSettings

THREADS = 256
"""Each is started when first needed."""

_OPEN_FILES = 8192
"""gunicorn takes 1,000 connections, and dies without a descriptor for one. Shells allow 1,024."""

OpenApp = Callable[[], AbstractContextManager[WSGIApplication]]


def serve(
    open_app: OpenApp,
    settings: ServiceSettings,
    host: str,
    port: int,
    listening: Callable[[str], None] = lambda url: None,
) -> None:
    """Serve until SIGTERM or SIGINT, and then exit.

    `open_app` is entered in the forked process that serves, and left when that stops: start
    threads and connections there. `listening` gets the URL, with the real port if `port` is 0.
    """
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputRejected(f"Cannot listen on {host}:{port}: {cause}.") from error
    # Connections inherit these. Python's own time-out would not do, since gunicorn clears it.
    timeval = struct.pack("ll", settings.socket_seconds, 0)
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, timeval)
    name = f"[{host}]" if family == socket.AF_INET6 else host
    url, opened = f"http://{name}:{listener.getsockname()[1]}", ExitStack()
    options = {
        "bind": f"fd://{listener.detach()}",
        "worker_class": PatientWorker,
        "logger_class": _Logger,
        "threads": THREADS,
        "timeout": 120,
        "graceful_timeout": int(settings.stop_seconds) + 10,
        "keepalive": 75,  # longer than a proxy's usual 60 s, so that the proxy closes first
        "control_socket_disable": True,
        "post_fork": lambda _, worker: setattr(worker, "head_seconds", settings.socket_seconds),
        "post_worker_init": lambda worker: listening(url),
        "worker_exit": lambda arbiter, worker: opened.close(),
    }
    _Application(options, lambda: opened.enter_context(open_app())).run()


class _Application(BaseApplication):
    def __init__(self, options: dict[str, Any], load: Callable[[], WSGIApplication]) -> None:
        self._options, self._load = options, load
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self._load()


class _Logger(glogging.Logger):
    def setup(self, cfg: Any) -> None:
        """Leave gunicorn's lines to the process's own logging."""
        self.error_log.propagate = True
