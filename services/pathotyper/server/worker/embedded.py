"""All six services in one process, with no servers."""

import fcntl
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from pathotyper.core.subprocesses import die_with_parent
from pathotyper.errors import InputRejected
from pathotyper.server.db import open_records
from pathotyper.server.db.schema import migrate
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.tasks.broker import Broker
from pathotyper.server.tasks.queues import QUEUES
from pathotyper.server.worker.lanes import Lane
from pathotyper.server.worker.loop import SIDE_QUEUES, Worker, side_lanes
from pathotyper.server.worker.sweeping import resume

_STEPS = "steps"
_LAST_SERVER_SECONDS = 3
"""How long the processes of a server that was killed may take to notice, and end."""


class Embedded:
    """All six services in one. Their steps share one queue, and so one process for each core."""

    def __init__(self, settings: ServiceSettings, processes: int) -> None:
        if "window" not in settings.model_fields_set:
            settings = settings.model_copy(update={"window": 2 * processes})
        self.broker = Broker(f"memory://{uuid.uuid4().hex}")
        self.records = open_records(settings, self._publish)
        sides = [lane for service in SIDE_QUEUES for lane in side_lanes(service)]
        self._steps = Lane(_STEPS, tuple(QUEUES.keys() - {lane.name for lane in sides}), processes)
        self.worker = Worker(self.records, self.broker, [self._steps, *sides])

    def start(self) -> None:
        self.records.database.reserve_room()
        resume(self.records)
        self.worker.start()

    def stop(self) -> None:
        self.worker.stop()
        self.records.database.close()

    def _publish(self, queue: str, task_ids: Sequence[int]) -> None:
        self.broker.publish(_STEPS if queue in self._steps.carries else queue, task_ids)


@contextmanager
def run_embedded(settings: ServiceSettings, processes: int) -> Iterator[Embedded]:
    """Run the six services until the block ends, in the process that the server forks.

    That process ends with its parent, since it would otherwise keep the next server out.
    """
    die_with_parent()
    services = Embedded(settings, processes)
    services.start()
    try:
        yield services
    finally:
        services.stop()


@contextmanager
def sole_server(settings: ServiceSettings) -> Iterator[None]:
    """Keep other servers out of the data folder, and bring its database up to date."""
    settings.make_data_folder()
    with (settings.data / "server.lock").open("a") as file:
        if not _lock(file):
            raise InputRejected(
                f"Another server is using {settings.data}. Stop it, or pass another --data."
            )
        records = open_records(settings)
        migrate(records)
        records.database.close()  # a connection must not cross a fork
        yield


def _lock(file: TextIO) -> bool:
    deadline = time.monotonic() + _LAST_SERVER_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
        else:
            return True
    return False
