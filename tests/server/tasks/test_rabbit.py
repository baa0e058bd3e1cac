import shutil
import socket
import ssl
import subprocess
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import kombu
import pytest

from pathotyper.errors import BrokerUnavailable
from pathotyper.server.tasks.broker import Broker
from tests.support.consumers import DEADLINE_S, consuming, take, wait_until
from tests.support.servers import free_port

QUEUE = "pathotyper.nuclei"


@pytest.fixture
def url(rabbitmq):
    return rabbitmq.fresh_url()


@pytest.fixture
def broker(url):
    with closing(Broker(url)) as broker:
        yield broker


@pytest.fixture
def channel(url):
    with kombu.Connection(url) as connection:
        yield connection.default_channel


def test_messages_publishers_and_consumers_outlast_a_crash_of_the_broker(rabbitmq, url, broker):
    release = threading.Event()
    broker.publish("nuclei", [1, 2])
    idle = Broker(url)
    idle.publish("tiling", [0])
    with consuming(broker, lambda _: release.wait(DEADLINE_S)) as seen, closing(idle):
        assert take(seen, 1) == [1]
        rabbitmq.stop(kill=True)
        try:
            release.set()
            for call in (broker.check, lambda: broker.publish("nuclei", [9])):
                with pytest.raises(BrokerUnavailable, match="unreachable"):
                    call()
        finally:
            rabbitmq.start()
        idle.publish("nuclei", [3])
        broker.publish("nuclei", [4])
        assert sorted(take(seen, 4)) == [1, 2, 3, 4]


def test_handler_that_outlasts_the_heartbeat_keeps_its_message(url, broker, caplog):
    # A silent client is dropped after two or three heartbeats.
    broker.publish("nuclei", [7])
    with consuming(Broker(url, heartbeat_s=2), time.sleep) as seen:
        broker.publish("nuclei", [0])
        assert take(seen, 2) == [7, 0]
    assert not caplog.records


def test_deleted_queue_is_declared_again_by_the_publisher(broker, channel):
    broker.publish("nuclei", [1])
    channel.queue_delete(QUEUE)
    broker.publish("nuclei", [2])
    with consuming(broker) as seen:
        assert take(seen, 1) == [2]


def test_consumer_comes_back_to_a_deleted_queue(broker, channel, caplog):
    broker.publish("nuclei", [1])
    with consuming(broker) as seen:
        take(seen, 1)
        channel.queue_delete(QUEUE)
        wait_until(lambda: "lost the queue" in caplog.text)
        broker.publish("nuclei", [2])
        assert take(seen, 1) == [2]


def test_malformed_messages_are_dropped_with_a_log_line(broker, channel, caplog):
    broker.publish("nuclei", [1])
    bodies = [b"", b"\xff\xfe", b'{"task": 1}', b"-1", b"9" * 5000]
    for body in bodies:
        kombu.Producer(channel).publish(
            body, routing_key=QUEUE, content_type="application/json", content_encoding="utf-8"
        )
    with consuming(broker) as seen:
        wait_until(lambda: caplog.text.count("names no task") == len(bodies))
        broker.publish("nuclei", [2])
        assert take(seen, 2) == [1, 2]


def test_message_outlasts_more_returns_than_the_brokers_default_limit(url, broker):
    broker.publish("nuclei", [1])
    with kombu.Connection(url) as connection:
        for _ in range(25):
            with connection.channel() as channel:
                wait_until(lambda channel=channel: channel.basic_get(QUEUE))
    with consuming(broker) as seen:
        assert take(seen, 1) == [1]


def test_queue_with_other_arguments_is_named(broker, channel):
    channel.queue_declare(QUEUE, durable=True, auto_delete=False)
    with pytest.raises(BrokerUnavailable, match="other arguments"):
        broker.publish("nuclei", [1])


def test_publisher_gives_up_under_a_disk_alarm_and_then_recovers(rabbitmq, broker, monkeypatch):
    broker.publish("nuclei", [1])
    alarm = "{resource_limit, disk, node()}"
    rabbitmq.evaluate(f"rabbit_alarm:set_alarm({{{alarm}, []}})")
    try:
        with monkeypatch.context() as patch:
            patch.setattr("pathotyper.server.tasks.broker.rabbit.TIMEOUT_S", 0.5)
            patch.setattr("pathotyper.server.tasks.broker.rabbit._REST_S", 2)
            with pytest.raises(BrokerUnavailable, match=r"in time.*alarms"):
                broker.publish("nuclei", range(100))
            with pytest.raises(BrokerUnavailable, match="slow to confirm"):
                broker.publish("nuclei", [1])
    finally:
        rabbitmq.evaluate(f"rabbit_alarm:clear_alarm({alarm})")
    time.sleep(2)
    broker.publish("tiling", [2])
    with consuming(broker, service="tiling") as seen:
        assert take(seen, 1) == [2]


def test_task_that_outlasts_the_consumer_timeout_comes_again(rabbitmq, url, broker, caplog):
    broker.publish("nuclei", [1])
    host, limit = url.rpartition("/")[2], '[{<<"consumer-timeout">>, 100}]'
    rabbitmq.evaluate(
        f'ok = rabbit_policy:set(<<"{host}">>, <<"p">>, <<".*">>, {limit}, 0, <<"all">>, <<"t">>), '
        "application:set_env(rabbit, channel_tick_interval, 200)"
    )
    pauses = iter([3])
    try:
        with consuming(broker, lambda _: time.sleep(next(pauses, 0))) as seen:
            assert take(seen, 2) == [1, 1]
    finally:
        rabbitmq.evaluate("application:set_env(rabbit, channel_tick_interval, 60000)")
    assert "consumer timeout" in caplog.text


def assert_refused(url, cause):
    with pytest.raises(BrokerUnavailable, match=cause) as raised:
        Broker(url).check()
    assert "s3cr3t" not in "".join(traceback.format_exception(raised.value))


def test_wrong_password_and_virtual_host_are_named(rabbitmq, url):
    assert_refused(url.replace(rabbitmq.password, "s3cr3t"), "credentials")
    assert_refused(url + "-absent", "virtual host")


@pytest.mark.parametrize("withheld", ["configure", "write"])
def test_user_who_cannot_declare_or_publish_is_not_ready(rabbitmq, withheld):
    assert_refused(rabbitmq.fresh_url(withheld), "permissions")


def test_consumer_who_cannot_read_is_not_ready(rabbitmq):
    broker = Broker(rabbitmq.fresh_url(withheld="read"))
    with consuming(broker):
        wait_until(lambda: broker._queues._failures)
        with pytest.raises(BrokerUnavailable, match="permissions"):
            broker.check()
    broker.check()


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("amqp://user:s3cr3t@127.0.0.1:{}/", "unreachable"),
        ("amqp://127.0.0.1:s3cr3t/x@127.0.0.1:{}/", "malformed"),
        ("redis://user:s3cr3t@127.0.0.1:{}/", "must begin"),
    ],
)
def test_bad_url_is_refused_without_showing_its_password(form, cause):
    assert_refused(form.format(free_port()), cause)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize(
    ("trusted", "name", "greeting"),
    [(True, "127.0.0.1", b"AMQP"), (False, "127.0.0.1", None), (True, "127.0.0.2", None)],
)
def test_tls_needs_a_trusted_certificate_for_the_host(
    tmp_path, monkeypatch, trusted, name, greeting
):
    pem = tmp_path / "server.pem"
    options = f"req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:{name}"
    subprocess.run(["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))

    def listen(server):
        server.settimeout(DEADLINE_S)
        with suppress(ssl.SSLError), context.wrap_socket(server.accept()[0], True) as client:
            return client.recv(4)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        heard = pool.submit(listen, server)
        url = f"amqps://user:s3cr3t@127.0.0.1:{server.getsockname()[1]}/"
        assert_refused(url, "broker" if greeting else "certificate")
        assert heard.result() == greeting
