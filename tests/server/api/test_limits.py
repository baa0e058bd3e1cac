import resource
import socket
from contextlib import ExitStack

import pytest
import urllib3
from werkzeug.exceptions import TooManyRequests

from pathotyper.server.api.limits import RateLimit
from tests.support.calls import User, answer_on, picture, problem
from tests.support.deployments import EmbeddedServer
from tests.support.samples import until
from tests.support.servers import HOST

LIMIT_BYTES = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"upload_gib": 2**-10, "uploads_at_once": 1, "requests_per_minute": 30}
    with EmbeddedServer(tmp_path_factory.mktemp("limits"), 1, socket_seconds=3, **limits) as server:
        yield server


def test_post_that_is_too_large_is_refused_before_its_body(server):
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": LIMIT_BYTES + 1}
    connection = User(server).start("POST", "/v1/biopsies", headers, b"")
    assert "GiB at most" in problem(answer_on(connection, hang_up=False), 413)


def test_post_of_unstated_length_is_counted(server):
    def post(size_bytes):
        slide = "a.png", picture().ljust(size_bytes, b"\0")
        body, kind = urllib3.encode_multipart_formdata({"mpp": "0.5", "slide": slide})
        return User(server).call("POST", "/v1/biopsies", {"Content-Type": kind}, body=iter([body]))

    assert post(LIMIT_BYTES - 1000).status == 202
    assert "GiB at most" in problem(post(LIMIT_BYTES), 413)


def test_uploads_are_limited_alone_and_together(server):
    user = User(server)
    problem(user.call("POST", "/v1/uploads", json={"size_bytes": LIMIT_BYTES + 1}), 413)
    slides = [{"upload": user.upload(bytes(LIMIT_BYTES))} for _ in range(2)]
    problem(user.call("POST", "/v1/biopsies", json={"slides": slides}), 413)


def test_key_that_asks_too_often_is_told_to_wait_and_others_are_not(server):
    user = User(server)
    answers = [user.call("GET", "/v1/biopsies") for _ in range(100)]
    assert [answer.status for answer in answers[:30]] == [200] * 30
    refusal = next(answer for answer in answers if answer.status != 200)
    assert "30 requests a minute" in problem(refusal, 429)
    assert refusal.headers["Retry-After"] in ("1", "2")
    user.colleague().get("/v1/biopsies")


def test_rate_recovers_with_time_but_saves_up_one_minute_only():
    times = iter([0, 0, 0, 30, 30, 9000, 9000, 9000])
    limit = RateLimit(2, lambda: next(times))
    for allowed in (2, 1, 2):
        for _ in range(allowed):
            limit.count("key")
        with pytest.raises(TooManyRequests):
            limit.count("key")


def test_stalled_upload_holds_its_place_until_it_is_dropped(server):
    user, slide = User(server), picture()
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": 1000}
    stalled = user.start("POST", "/v1/biopsies", headers, b"--b")
    until(lambda: list(server.folder.glob("data/incoming/*")))
    refusal = user.post(slide)
    assert "at once" in problem(refusal, 429)
    assert refusal.headers["Retry-After"]
    assert "stalled" in problem(answer_on(stalled, hang_up=False), 400)
    user.accepted(slide)


def test_slide_that_a_killed_server_was_receiving_is_removed(server):
    body, kind = urllib3.encode_multipart_formdata({"slide": ("a.png", bytes(500_000))})
    headers = {"Content-Type": kind, "Content-Length": len(body)}
    with User(server).start("POST", "/v1/biopsies", headers, body[:-1]):
        (left,) = until(lambda: list(server.folder.glob("data/incoming/*/*")))
        server.kill("serve")
    assert left.exists()
    server.start("serve")
    assert not left.exists()


def test_more_connections_than_the_shell_allows_files_do_not_end_the_server(server):
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    server.kill("serve")
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (allowed, most))
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, most))
        server.start("serve")
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(socket.create_connection((HOST, server.port)))
        User(server).get("/v1/biopsies")
    assert "Too many open files" not in server.log("serve")
