"""gunicorn's worker, changed so that no thread waits for a client who has not shown a key.

gunicorn gives a thread to a connection while its headers arrive, while a refused body arrives,
and until the client says goodbye. Here the one thread that accepts does all that waiting.
"""

import contextlib
import logging
import re
import selectors
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from gunicorn.http import errors
from gunicorn.workers.gthread import TConn, ThreadWorker

from pathotyper.server.api.problem import PROBLEM_TYPE, Problem

_MAX_HEAD_BYTES = 2**16
_END_OF_HEAD = re.compile(rb"[^\r\n]\r\n\r\n")
_PIECE_BYTES = 2**18
_GOODBYE_SECONDS = 2
"""To close on unread bytes resets a connection, which may cost the client its answer."""

_log = logging.getLogger(__name__)


class PatientWorker(ThreadWorker):
    """A worker whose threads get a request only once its headers are whole."""

    head_seconds: float
    """How long a request's headers may take in all."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._deadlines: dict[TConn, float] = {}
        """Of the connections that are waited for, the oldest first."""

    def enqueue_req(self, conn: TConn) -> None:
        conn.init()
        head = bytearray(_parser(conn).unreader.take_buffered())
        if self._deadlines and self.nr_conns >= self.worker_connections:
            self._drop(next(iter(self._deadlines)))  # or gunicorn would accept no more
        self._wait(conn, self.head_seconds, lambda piece: self._add_to_head(conn, head, piece))
        if _END_OF_HEAD.search(head):
            self._hand_over(conn, head)

    def finish_request(self, conn: TConn, fs: Future[bool]) -> None:
        if not fs.cancelled() and fs.exception() is None and fs.result() is False:
            self._say_goodbye(conn)
        else:
            super().finish_request(conn, fs)

    def murder_pending(self) -> None:
        now = time.monotonic()
        for conn, deadline in list(self._deadlines.items()):
            if deadline <= now:
                self._drop(conn)
            elif not self.alive:
                self._deadlines[conn] = min(deadline, now + _GOODBYE_SECONDS)

    def handle_error(self, req: Any, client: socket.socket, addr: Any, exc: BaseException) -> None:
        """gunicorn's own answer is HTML, and its log line quotes the request."""
        match exc:
            case errors.LimitRequestLine():
                problem = Problem.of(414, "The URL is too long.")
            case errors.LimitRequestHeaders():
                problem = Problem.of(431, "The headers are too many, or too long.")
            case errors.ParseException():
                problem = Problem.of(400, "The request is not valid HTTP.")
            case _:
                problem = Problem.of(500, "The request could not be handled.")
                _log.error(problem.detail, exc_info=exc)
        body = problem.model_dump_json()
        head = f"HTTP/1.1 {problem.status} {problem.title}\r\nConnection: close\r\n"
        head += f"Content-Type: {PROBLEM_TYPE}\r\nContent-Length: {len(body)}\r\n"
        with contextlib.suppress(OSError):
            client.sendall(f"{head}\r\n{body}".encode())

    def _keepalive_after(self, conn: TConn, keepalive: bool) -> bool:
        """Keep the connection only if what is unread of the request's body has already come."""
        with contextlib.suppress(OSError):
            conn.sock.setblocking(False)
            return keepalive and bool(_parser(conn).finish_body(max_bytes=_MAX_HEAD_BYTES))
        return False

    def _add_to_head(self, conn: TConn, head: bytearray, piece: bytes) -> None:
        searched = max(0, len(head) - 4)
        head += piece
        if not piece or _END_OF_HEAD.search(head, searched):
            self._hand_over(conn, head)
        elif len(head) > _MAX_HEAD_BYTES:
            self._stop_waiting(conn)
            fault = errors.LimitRequestHeaders("") if b"\n" in head else errors.LimitRequestLine(0)
            self.handle_error(None, conn.sock, conn.client, fault)
            self._say_goodbye(conn)

    def _hand_over(self, conn: TConn, head: bytearray) -> None:
        self._stop_waiting(conn)
        _parser(conn).unreader.unread(head)
        super().enqueue_req(conn)

    def _say_goodbye(self, conn: TConn) -> None:
        try:
            conn.sock.shutdown(socket.SHUT_WR)
        except OSError:
            self._drop(conn)
        else:
            self._wait(conn, _GOODBYE_SECONDS, lambda piece: None if piece else self._drop(conn))

    def _wait(self, conn: TConn, seconds: float, receive: Callable[[bytes], object]) -> None:
        """Give `receive` each piece that the client sends, and an empty one at its end."""

        def on_readable(_: object) -> None:
            if conn not in self._deadlines:  # dropped since the poll
                return
            try:
                piece = conn.sock.recv(_PIECE_BYTES)
            except BlockingIOError:
                return
            except OSError:
                self._drop(conn)
            else:
                receive(piece)

        conn.sock.setblocking(False)
        self._deadlines[conn] = time.monotonic() + seconds
        self.poller.register(conn.sock, selectors.EVENT_READ, on_readable)

    def _stop_waiting(self, conn: TConn) -> None:
        if self._deadlines.pop(conn, None) is not None:
            self.poller.unregister(conn.sock)

    def _drop(self, conn: TConn) -> None:
        self._stop_waiting(conn)
        self.nr_conns -= 1
        conn.close()


def _parser(conn: TConn) -> Any:
    """Return the connection's parser, which is always that of HTTP/1 here."""
    return conn.parser
