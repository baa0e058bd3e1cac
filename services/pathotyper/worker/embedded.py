"""All six services in one process, with no servers."""

import fcntl
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pathotyper.broker import Broker
from pathotyper.errors import InputRejected
from pathotyper.records import open_records
from pathotyper.records.queues import CHORES, QUEUES
from pathotyper.records.sweeping import resume
from pathotyper.settings import ServiceSettings
from pathotyper.worker.lanes import Lane
from pathotyper.worker.loop import Worker, chore_lane

_STEPS = "steps"
_LAST_SERVER_SECONDS = 5
"""How long the processes of a server that was killed may take to notice, and end."""


class Embedded:
    """The six services' steps share one queue, and so one process for each core."""

    def __init__(self, settings: ServiceSettings, processes: int) -> None:
        if "window" not in settings.model_fields_set:
            settings = settings.model_copy(update={"window": 2 * processes})
        self.broker = Broker(f"memory://{uuid.uuid4().hex}")
        self.records = open_records(settings, self._publish)
        steps = Lane(_STEPS, tuple(QUEUES.keys() - {CHORES}), processes)
        self.worker = Worker(self.records, self.broker, [steps, chore_lane()])

    def start(self) -> None:
        resume(self.records)
        self.worker.start()

    def _publish(self, queue: str, task_ids: Sequence[int]) -> None:
        self.broker.publish(CHORES if queue == CHORES else _STEPS, task_ids)


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Keep other servers out of the folder. The system frees the lock when its holders die."""
    deadline = time.monotonic() + _LAST_SERVER_SECONDS
    with (folder / "server.lock").open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise InputRejected(
                        f"Another server is using {folder}. Stop it, or pass another --data."
                    ) from None
                time.sleep(0.1)
        yield
