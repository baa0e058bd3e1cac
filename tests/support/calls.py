"""Requests as a user's program makes them, and small things to send."""

import http.client
import io
import itertools
import json
import secrets
import socket

import numpy as np
import urllib3
from PIL import Image

from tests.support.servers import HOST

_seeds = itertools.count()


def picture(side_px=64):
    """A PNG unlike any other. It is bare glass, so its analysis is over at once."""
    pixels = np.random.default_rng(next(_seeds)).integers(243, 247, (side_px, side_px, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class User:
    """The holder of a key, by default an admin's key to a study of its own."""

    def __init__(self, deployment, role="admin", study=None, **holder):
        self.deployment, self.study = deployment, study or f"study-{secrets.token_hex(4)}"
        self.key = deployment.new_key(role, self.study, **holder)

    def colleague(self, role="admin", **holder):
        return User(self.deployment, role, self.study, **holder)

    def call(self, method, path, headers=None, **options):
        given = {"Connection": "close", "Authorization": f"Bearer {self.key}"} | (headers or {})
        headers = {name: value for name, value in given.items() if value is not None}
        url = self.deployment.url + path
        return urllib3.request(method, url, headers=headers, retries=False, timeout=120, **options)

    def get(self, path):
        response = self.call("GET", path)
        assert response.status == 200, response.data
        return response.json()

    def post(self, *slides, name="Jane Doe.png", once=None, extra=(), **fields):
        parts = [("slide", (name, slide)) for slide in slides or [picture()]]
        parts += [(k, v) for k, v in ({"mpp": "0.5"} | fields).items() if v is not None]
        headers = {"Idempotency-Key": once}
        return self.call("POST", "/v1/biopsies", headers, fields=[*parts, *extra])

    def accepted(self, *slides, **fields):
        """The path of a new biopsy."""
        response = self.post(*slides, **fields)
        assert response.status == 202, response.data
        return response.headers["Location"]

    def ended(self, path):
        return self.deployment.ended(path.rpartition("/")[2], self.key)

    def reported(self, *slides, **fields):
        state = self.ended(path := self.accepted(*slides, **fields))
        assert state["status"] == "succeeded", state
        return path

    def begin(self, size_bytes):
        response = self.call("POST", "/v1/uploads", json={"size_bytes": size_bytes})
        assert response.status == 201, response.data
        return response.headers["Location"]

    def append(self, upload, offset, chunk):
        return self.call("PATCH", upload, {"Upload-Offset": str(offset)}, body=chunk)

    def upload(self, content):
        """The id of a complete upload."""
        return self.append(self.begin(len(content)), 0, content).json()["id"]

    def start(self, method, path, headers, body):
        """Send a request's beginning, and return its socket."""
        connection = socket.create_connection((HOST, self.deployment.port), timeout=120)
        headers = {"Host": HOST, "Authorization": f"Bearer {self.key}"} | headers
        lines = [f"{method} {path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return connection


def answer_on(connection, hang_up=True):
    """The answer to what was sent so far."""
    with connection:
        if hang_up:
            connection.shutdown(socket.SHUT_WR)
        (raw := http.client.HTTPResponse(connection)).begin()
        return urllib3.HTTPResponse(raw.read(), dict(raw.headers), raw.status)


def problem(response, status):
    """The detail of a problem document, which must be one and have this status."""
    assert response.status == status, response.data
    assert response.headers["Content-Type"] == "application/problem+json"
    document = json.loads(response.data)
    assert document.keys() == {"type", "title", "status", "detail", "code"}
    assert document["status"] == status
    assert "Jane" not in document["detail"]
    return document["detail"]
