"""The broker as the services see it, whichever carries the messages."""

import logging
import threading
from collections.abc import Callable, Iterable

from pathotyper.errors import BrokerUnavailable
from pathotyper.server.tasks.broker.memory import MemoryQueues
from pathotyper.server.tasks.broker.rabbit import RabbitQueues

log = logging.getLogger(__name__)


class Broker:
    """RabbitMQ (`amqp://`, `amqps://`) or this process's memory (`memory://`).

    It connects when first used, and threads may share it.
    """

    def __init__(self, url: str, heartbeat_s: int = 30) -> None:
        self._queues: MemoryQueues | RabbitQueues
        if url.startswith("memory://"):
            self._queues = MemoryQueues(url)
        elif url.startswith(("amqp://", "amqps://")):
            self._queues = RabbitQueues(url, heartbeat_s)
        else:
            raise BrokerUnavailable("The broker's URL must begin amqp://, amqps:// or memory://.")

    def publish(self, service: str, task_ids: Iterable[int]) -> None:
        """Return once the broker has every message. On `BrokerUnavailable` it may have some."""
        self._queues.publish(service, task_ids)

    def consume(self, service: str, handle: Callable[[int], None], stop: threading.Event) -> None:
        """Handle one message at a time, through any outage, until `stop` is set.

        A message is acknowledged when `handle` ends, which a stop waits for. If `handle` raises,
        that is logged, and the task is left to the sweep for lost ones.
        """

        def guarded(task_id: int) -> None:
            try:
                handle(task_id)
            except Exception:
                log.exception("A message could not be handled.", extra={"task": task_id})

        self._queues.consume(service, guarded, stop)

    def check(self) -> None:
        """Raise `BrokerUnavailable` unless this user can declare, publish and consume as needed."""
        self._queues.check()

    def close(self) -> None:
        """Close the connection that publishes."""
        self._queues.close()
