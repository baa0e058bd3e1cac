"""What the embedded broker and RabbitMQ do alike."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pathotyper.server.tasks.broker import Broker
from tests.support.consumers import DEADLINE_S, consuming, take


@pytest.fixture(params=["memory", "rabbitmq"])
def broker(request, tmp_path):
    embedded = request.param == "memory"
    url = f"memory://{tmp_path}" if embedded else request.getfixturevalue("rabbitmq").fresh_url()
    with closing(Broker(url)) as broker:
        broker.check()
        yield broker


def test_messages_wait_in_order_for_their_own_service(broker):
    broker.publish("tiling", [9])
    broker.publish("nuclei", [3, 0, 2**53 + 1])
    with consuming(broker) as nuclei, consuming(broker, service="tiling") as tiling:
        assert take(nuclei, 3) == [3, 0, 2**53 + 1]
        assert take(tiling, 1) == [9]


def test_busy_consumer_holds_one_message_and_leaves_the_rest_to_others(broker):
    release = threading.Event()
    broker.publish("nuclei", range(4))
    with consuming(broker, lambda _: release.wait(DEADLINE_S)) as busy:
        assert take(busy, 1) == [0]
        with consuming(broker) as free:
            assert take(free, 3) == [1, 2, 3]
        release.set()


def test_threads_publish_and_consume_each_message_once(broker):
    with consuming(broker, threads=3) as seen, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: broker.publish("nuclei", range(n, 80, 8)), range(8)))
        assert sorted(take(seen, 80)) == list(range(80))
    assert seen.empty()


def test_stop_finishes_the_message_in_hand_and_keeps_the_next(broker):
    finished = []
    with consuming(broker, lambda n: finished.append(first.stop.wait(DEADLINE_S) and n)) as first:
        broker.publish("nuclei", [1, 2])
        take(first, 1)
    assert finished == [1]
    with consuming(broker) as second:
        assert take(second, 1) == [2]


def test_failing_handler_is_logged_and_does_not_block_the_queue(broker, caplog):
    broker.publish("nuclei", [0, 1])
    with consuming(broker, lambda n: 1 / n) as seen:
        assert take(seen, 2) == [0, 1]
    assert [(r.task, r.exc_info[0]) for r in caplog.records] == [(0, ZeroDivisionError)]
