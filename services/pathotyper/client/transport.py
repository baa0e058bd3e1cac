"""Requests, with the key and with patience."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from pathotyper.core.proxies import pool_for
from pathotyper.errors import InputRejected, PathotyperError

_TIMEOUT = urllib3.Timeout(connect=10, read=120)
_PATIENT = urllib3.Retry(
    total=12,
    backoff_factor=0.5,
    backoff_max=30,
    allowed_methods=None,
    status_forcelist=(429, 502, 503, 504),
    raise_on_status=False,
)
"""About three minutes, which outlasts the restart of a server."""
_DOWNLOAD_TRIES = 3
_CONNECTIONS = 16


class ApiError(PathotyperError):
    """The server refused. `status` is HTTP's, and `code` is that of the problem document."""

    def __init__(self, detail: str, status: int, code: str | None = None) -> None:
        super().__init__(detail)
        self.status, self.code = status, code


class ServerUnreachable(PathotyperError):
    """There was no whole answer, on any try."""


class Transport:
    def __init__(self, url: str, key: str) -> None:
        self._url, key = url.rstrip("/"), key.strip()
        if not self._url.startswith(("http://", "https://")):
            raise InputRejected("The server's URL must begin with http:// or https://.")
        if not (key and key.isascii() and key.isprintable()):
            raise InputRejected("Set PATHOTYPER_KEY to a key from `pathotyper keys create`.")
        self._headers = {"Authorization": f"Bearer {key}"}
        self._pool = pool_for(self._url, timeout=_TIMEOUT, maxsize=_CONNECTIONS)
        self._retries = _PATIENT.new(connect=1, other=0)  # until the address has proved right

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Send a request, and return the JSON of the answer. `options` are those of `_send`."""
        with self._reported():
            body = self._send(method, path, **options).data
        try:
            return json.loads(body or "null")
        except ValueError:
            raise ServerUnreachable(f"{self._url} does not answer as Pathotyper does.") from None

    def download(self, path: str, target: Path) -> None:
        """Download a file, which appears whole or not at all."""
        partial = target.with_name(f".{target.name}.partial")
        try:
            for tries_left in reversed(range(_DOWNLOAD_TRIES)):
                with self._reported():
                    response = self._send("GET", path, preload_content=False)
                try:
                    with self._reported(), response, partial.open("wb") as file:
                        shutil.copyfileobj(response, file, 2**20)
                    break
                except ServerUnreachable:
                    if not tries_left:
                        raise
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def _send(
        self,
        method: str,
        path: str,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        repeatable: bool = True,
        **options: Any,
    ) -> urllib3.BaseHTTPResponse:
        """What is not `repeatable` is sent again only if the server cannot have acted on it."""
        given = urlencode({name: v for name, v in (query or {}).items() if v is not None})
        cautious = self._retries.new(read=0, other=0, status_forcelist=(429,))
        response = self._pool.request(
            method,
            f"{self._url}/v1{path}{'?' if given else ''}{given}",
            headers=self._headers | (headers or {}),
            retries=self._retries if repeatable else cautious,
            redirect=False,
            **options,
        )
        self._retries = _PATIENT
        if response.status < 300:
            return response
        if response.headers.get("Content-Type") != "application/problem+json":
            raise ApiError(f"{self._url} answered {response.status}.", response.status)
        problem = response.json()
        raise ApiError(problem["detail"], response.status, problem.get("code"))

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.HTTPError as error:
            cause = type(getattr(error, "reason", error)).__name__
            suspects = "the URL, HTTPS_PROXY" if self._pool.proxy else "the URL"
            raise ServerUnreachable(
                f"No answer from {self._url} ({cause}). Check {suspects}, and that the server runs."
            ) from error
