"""With the default limits, slow clients leave room for everyone else."""

import resource
import select
import socket
from contextlib import ExitStack

import pytest
import urllib3
from werkzeug.exceptions import ServiceUnavailable, TooManyRequests

from pathotyper.server.api.limits import ConcurrencyLimit
from tests.support.calls import User, answer_on, problem
from tests.support.samples import until
from tests.support.servers import HOST

FORM = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": 1000}
JSON = {"Content-Type": "application/json", "Content-Length": 1000}


@pytest.fixture
def held():
    """Closes the connections that a test leaves open."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 4096), most))
    with ExitStack() as stack:
        yield stack.enter_context
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, most))


def answered(connections):
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLIN)
    ready = dict(poll.poll(0))
    return [connection for connection in connections if connection.fileno() in ready]


def is_healthy(server):
    """A blocked server would answer only after the 60 s that it waits for a silent client."""
    return urllib3.request("GET", f"{server.url}/healthz", timeout=30, retries=False).status == 200


@pytest.mark.parametrize(
    ("path", "headers", "count", "share"),
    [("/v1/biopsies", FORM, 64, 32), ("/v1/uploads", JSON, 130, 120)],
)
def test_one_keys_trickles_leave_room_for_other_keys(embedded, held, path, headers, count, share):
    slow = User(embedded)
    trickles = [held(slow.start("POST", path, headers, b" ")) for _ in range(count)]
    until(lambda: len(answered(trickles)) >= count - share)
    refusal = answer_on(answered(trickles)[0], hang_up=False)
    assert "your share" in problem(refusal, 429)
    assert refusal.headers["Retry-After"]
    User(embedded).accepted()
    slow.colleague().accepted()


@pytest.mark.parametrize(
    ("beginning", "count"),
    [
        (b"GET /healthz HTTP/1.1\r\nHost: a\r\nX-Half", 260),
        (b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\nGET /second", 260),
        (b"\r\n\r\n", 260),
        (b"GET /more-than-the-1000-connections", 1100),
    ],
)
def test_half_sent_headers_block_nobody(embedded, held, beginning, count):
    for _ in range(count):
        held(socket.create_connection((HOST, embedded.port), 30)).sendall(beginning)
    assert is_healthy(embedded)
    User(embedded).accepted()


def test_refused_body_is_not_waited_for(embedded, held):
    """Each byte would otherwise renew the wait."""
    nobody = {"Authorization": ""} | JSON
    connection = held(User(embedded).start("POST", "/v1/uploads", nobody, b" "))
    connection.settimeout(4)  # gunicorn alone waits 5 s for each byte
    until(lambda: answered([connection]))
    assert connection.makefile("rb").read().startswith(b"HTTP/1.1 401")


def test_headers_may_come_byte_by_byte_and_requests_back_to_back(embedded, held):
    connection = held(socket.create_connection((HOST, embedded.port), 30))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    request = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
    for byte in request:
        connection.sendall(bytes([byte]))
    connection.sendall(request + request.replace(b"Host", b"Connection: close\r\nHost"))
    assert connection.makefile("rb").read().count(b"HTTP/1.1 200") == 3


def test_endless_headers_are_refused(embedded):
    headers = {f"X-{n}": "a" * 8000 for n in range(50)}
    problem(answer_on(User(embedded).start("GET", "/healthz", headers, b"")), 431)


def test_pages_give_their_slots_back(embedded):
    with urllib3.PoolManager(retries=False) as pool:
        statuses = {
            pool.request("GET", f"{embedded.url}/workbench/app.js").status for _ in range(130)
        }
    assert statuses == {200}


def test_shares_of_keys_and_studies():
    limit = ConcurrencyLimit(64, "uploads", ServiceUnavailable)

    def take_all(stack, *holder):
        for taken in range(65):
            try:
                stack.enter_context(limit.slot(*holder))
            except (TooManyRequests, ServiceUnavailable):
                return taken
        return None

    for _ in range(2):  # and all are given back
        with ExitStack() as stack:
            assert [take_all(stack, "trial", key) for key in "abcd"] == [32, 16, 1, 1]
            assert take_all(stack, "other", "e") == 7
            assert take_all(stack) == 7
