"""A worker's /metrics, /healthz and /readyz."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from threading import Thread

from prometheus_client import MetricsHandler

from pathotyper.errors import InputRejected, PathotyperError
from pathotyper.server.worker.loop import Worker


@contextmanager
def serve_probes(worker: Worker, host: str, port: int) -> Iterator[int]:
    """Answer until the block ends. It gives the port, which the system picks if `port` is 0."""
    checks = {"/healthz": worker.check_alive, "/readyz": worker.check_ready}

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path not in checks:
                self._answer(HTTPStatus.NOT_FOUND, "Try /metrics, /healthz or /readyz.")
            else:
                try:
                    checks[path]()
                except PathotyperError as error:
                    self._answer(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
                else:
                    self._answer(HTTPStatus.OK, "ok")

        def _answer(self, status: HTTPStatus, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputRejected(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
