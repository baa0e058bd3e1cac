import socket
from concurrent.futures import ThreadPoolExecutor

from pathotyper.server.biopsies.deliveries import WebhookMessage
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.worker.webhooks import _post


def first_bytes(listener):
    listener.settimeout(5)
    with listener.accept()[0] as connection:
        return connection.recv(4096)


def test_webhook_goes_through_the_proxy_unless_its_host_is_exempt(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as proxy,
        socket.create_server(("127.0.0.1", 0)) as receiver,
        ThreadPoolExecutor() as threads,
    ):
        host = f"127.0.0.1:{receiver.getsockname()[1]}"
        message = WebhookMessage("1", f"https://{host}/hook", "c2VjcmV0", "{}")
        settings = ServiceSettings(webhook_hosts="127.0.0.1")
        monkeypatch.setenv("https_proxy", f"http://user:pass@127.0.0.1:{proxy.getsockname()[1]}")
        heard = []
        for exempt, listener in (("", proxy), ("127.0.0.1", receiver)):
            monkeypatch.setenv("no_proxy", exempt)
            request = threads.submit(first_bytes, listener)
            _post(message, settings)
            heard.append(request.result())
    assert heard[0].startswith(f"CONNECT {host} ".encode())
    assert b"Basic dXNlcjpwYXNz" in heard[0]
    assert heard[1].startswith(b"\x16\x03")  # the start of a TLS handshake
