import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pathotyper.client import Client, ServerUnreachable
from pathotyper.errors import InputRejected, PathotyperError
from tests.support.servers import HOST


@pytest.fixture
def proxy(monkeypatch):
    """It refuses every request, and stands for the server too."""
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        timeout = 1  # a TLS greeting may hold no end of line

        def refuse(self):
            asked.append((self.command, self.path, self.headers["Proxy-Authorization"]))
            self.send_error(403)

        do_CONNECT = do_GET = refuse  # noqa: N815

    with ThreadingHTTPServer((HOST, 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"{HOST}:{server.server_port}"
        monkeypatch.setenv("https_proxy", f"Aladdin:open%20sesame@{address}")
        monkeypatch.setenv("no_proxy", "")
        yield address, asked
        server.shutdown()


def test_https_is_tunnelled_through_the_proxy(proxy):
    address, asked = proxy
    with pytest.raises(ServerUnreachable, match="HTTPS_PROXY"):
        Client(f"https://{address}", "key").study_name()
    assert asked == [("CONNECT", address, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")]  # RFC 7617


def test_plain_http_and_an_exempt_host_are_reached_directly(proxy, monkeypatch):
    address, asked = proxy
    with pytest.raises(PathotyperError, match="403"):
        Client(f"http://{address}", "key").study_name()
    monkeypatch.setenv("no_proxy", HOST)
    with pytest.raises(ServerUnreachable):
        Client(f"https://{address}", "key").study_name()
    assert asked == [("GET", "/v1/study", None)]


def test_proxy_of_another_kind_is_refused(proxy, monkeypatch):
    address, _ = proxy
    monkeypatch.setenv("https_proxy", f"socks5://{address}")
    with pytest.raises(InputRejected, match="HTTPS_PROXY"):
        Client(f"https://{address}", "key")
