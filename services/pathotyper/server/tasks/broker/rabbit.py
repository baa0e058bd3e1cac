"""Queues on RabbitMQ. A message is a task's id in decimal digits."""

import logging
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import kombu

from pathotyper.errors import BrokerUnavailable
from pathotyper.server.tasks.broker.connection import TIMEOUT_S, connect, disconnect, reported

log = logging.getLogger(__name__)

_TICK_S = 0.25
_RECONNECT_S = 1
_REST_S = 20
"""After a broker has kept a publisher waiting in vain, none waits for it for this long."""
_PATIENCE = {"timeout": TIMEOUT_S, "confirm_timeout": TIMEOUT_S}
_FIRST_QUEUE, _NO_QUEUE = "tiling", "pathotyper.check"
_TASK_ID = re.compile(rb"[0-9]{1,18}")


def service_queue(service: str) -> kombu.Queue:
    # By default a quorum queue discards a message on its 20th return. The database counts tries.
    arguments = {"x-queue-type": "quorum", "x-delivery-limit": -1}
    return kombu.Queue(f"pathotyper.{service}", durable=True, queue_arguments=arguments)


class RabbitQueues:
    """Queues on RabbitMQ. One shared connection publishes, and each consumer has its own."""

    def __init__(self, url: str, heartbeat_s: int) -> None:
        self._url, self._heartbeat_s = url, heartbeat_s
        self._turn = threading.Lock()
        self._publisher: kombu.Connection | None = None
        self._rest_until = 0.0
        self._failures: dict[int, str] = {}
        """Why each consumer that is not subscribed is not, by its thread."""

    def publish(self, service: str, task_ids: Iterable[int]) -> None:
        unsent = deque(task_ids)
        slow = BrokerUnavailable("The broker is slow to confirm messages. Check its alarms.")
        if not self._turn.acquire(timeout=2 * TIMEOUT_S):
            raise slow
        began = time.monotonic()
        try:
            if began < self._rest_until:
                raise slow
            if self._publisher is not None:
                # The connection may have died while idle, or the queue have been deleted.
                with suppress(BrokerUnavailable):
                    self._send(service, unsent)
            self._send(service, unsent)
        finally:
            if unsent and time.monotonic() - began >= TIMEOUT_S:
                self._rest_until = time.monotonic() + _REST_S
            self._turn.release()

    def consume(self, service: str, handle: Callable[[int], None], stop: threading.Event) -> None:
        me = threading.get_ident()
        with ThreadPoolExecutor(1, thread_name_prefix=service) as handler:
            while not stop.is_set():
                try:
                    with reported():
                        connection = connect(self._url, self._heartbeat_s)
                        try:
                            inbox = _subscribe(connection, service)
                            if self._failures.pop(me, None):
                                log.info("The broker is back.")
                            _serve(connection, inbox, handler, handle, stop)
                        finally:
                            disconnect(connection)
                except BrokerUnavailable as error:
                    if str(error) != self._failures.get(me):
                        log.warning("%s Trying again.", error)
                    self._failures[me] = str(error)
                    stop.wait(_RECONNECT_S)
        self._failures.pop(me, None)

    def check(self) -> None:
        with reported():
            connection = connect(self._url)
            try:
                channel = connection.default_channel
                service_queue(_FIRST_QUEUE)(channel).declare()
                # It reaches no queue, but needs the right to write.
                kombu.Producer(channel).publish("", routing_key=_NO_QUEUE, **_PATIENCE)
            except BaseException:
                connection.collect()  # A broker under an alarm would not answer a goodbye.
                raise
            disconnect(connection)
        if failures := list(self._failures.values()):
            raise BrokerUnavailable(failures[0])

    def close(self) -> None:
        with self._turn:
            if self._publisher is not None:
                disconnect(self._publisher)
            self._publisher = None

    def _send(self, service: str, unsent: deque[int]) -> None:
        queue = service_queue(service)
        try:
            with reported():
                while unsent:
                    # No heartbeat: nothing would send it between messages.
                    self._publisher = self._publisher or connect(self._url)
                    kombu.Producer(self._publisher.default_channel).publish(
                        str(unsent[0]),
                        routing_key=queue.name,
                        declare=[queue],
                        mandatory=True,
                        delivery_mode=2,
                        **_PATIENCE,
                    )
                    unsent.popleft()
        except BrokerUnavailable:
            if self._publisher is not None:
                self._publisher.collect()  # A broker under an alarm would not answer a goodbye.
            self._publisher = None
            raise


def _subscribe(connection: kombu.Connection, service: str) -> deque[tuple[int, bytes]]:
    """Start deliveries, which arrive as tags and bodies while the connection's events are drained.

    They come from the channel itself, since kombu's consumer would decode what their headers ask.
    """
    inbox: deque[tuple[int, bytes]] = deque()
    channel = connection.default_channel
    channel.auto_decode = False
    queue = service_queue(service)(channel)
    queue.declare()
    channel.basic_qos(prefetch_size=0, prefetch_count=1, a_global=False)
    channel.basic_consume(queue.name, callback=lambda m: inbox.append((m.delivery_tag, m.body)))
    return inbox


def _serve(
    connection: kombu.Connection,
    inbox: deque[tuple[int, bytes]],
    handler: ThreadPoolExecutor,
    handle: Callable[[int], None],
    stop: threading.Event,
) -> None:
    while not stop.is_set():
        if not inbox:
            _keep_alive(connection, _TICK_S)
            continue
        tag, body = inbox.popleft()
        if _TASK_ID.fullmatch(body or b""):
            work = handler.submit(handle, int(body))
            try:
                while wait([work], _TICK_S).not_done:
                    _keep_alive(connection, 0.001)
            finally:
                # If the connection is lost, take no other message while this one is in hand.
                work.result()
        else:
            log.warning("A message that names no task was dropped.", extra={"bytes": len(body)})
        connection.default_channel.basic_ack(tag)


def _keep_alive(connection: kombu.Connection, wait_s: float) -> None:
    with suppress(TimeoutError):
        connection.drain_events(timeout=wait_s)
    connection.heartbeat_check()
