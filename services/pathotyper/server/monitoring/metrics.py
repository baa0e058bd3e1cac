"""The state of the work, for Prometheus. It is the same from any process, so the API serves it."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from pathotyper.errors import DatabaseUnavailable
from pathotyper.server.db.biopsies import Status
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import biopsies, tasks
from pathotyper.server.tasks.queues import QUEUES

_READY = (
    select(tasks.c.queue, func.count(), func.min(tasks.c.queued_at))
    .where(tasks.c.state.in_(("queued", "waiting")))
    .group_by(tasks.c.queue)
)
_BY_STATUS = select(biopsies.c.status, func.count()).group_by(biopsies.c.status)


def database_up(answered: bool) -> Metric:
    about = "Whether the database answered this scrape."
    return GaugeMetricFamily("pathotyper_database_up", about, value=answered)


class BacklogCollector(Collector):
    """A Prometheus collector that asks the database about the work in line on each scrape."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def describe(self) -> list[Metric]:
        return []

    def collect(self) -> Iterator[Metric]:
        try:
            with self._records.database.reading() as connection:
                ready = {queue: (n, oldest) for queue, n, oldest in connection.execute(_READY)}
                by_status = dict(connection.execute(_BY_STATUS).all())
        except DatabaseUnavailable:
            yield database_up(False)
            return
        depth = GaugeMetricFamily(
            "pathotyper_ready_tasks", "Tasks that could run now.", labels=["service"]
        )
        age = GaugeMetricFamily(
            "pathotyper_oldest_ready_task_seconds",
            "How long the oldest queued task has waited.",
            labels=["service"],
        )
        for queue in QUEUES:
            count, oldest = ready.get(queue, (0, None))
            depth.add_metric([queue], count)
            age.add_metric([queue], (now() - oldest).total_seconds() if oldest else 0)
        statuses = GaugeMetricFamily("pathotyper_biopsies", "Biopsies.", labels=["status"])
        for status in get_args(Status):
            statuses.add_metric([status], by_status.get(status, 0))
        yield from (database_up(True), depth, age, statuses)
