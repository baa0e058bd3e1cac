"""The tallies, for Prometheus.

They name studies and their results, so they are served on a worker's port and never on the API's.
"""

import math
from collections.abc import Iterator
from datetime import timedelta

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import case, func, select

from pathotyper.errors import DatabaseUnavailable
from pathotyper.server.biopsies.tallies import OBSTACLE, PATHOTYPE
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records
from pathotyper.server.db.schema import check_schema
from pathotyper.server.db.tables import tallies

RECENT = timedelta(days=14)


class ScienceCollector(Collector):
    """A Prometheus collector of the tallies.

    Each series has a `period`: `recent`, or `earlier` for all of the study before that.
    """

    def __init__(self, records: Records) -> None:
        self._records = records

    def describe(self) -> list[Metric]:
        return []

    def collect(self) -> Iterator[Metric]:
        period = case((tallies.c.day > now().date() - RECENT, "recent"), else_="earlier")
        group = tallies.c.study, period.label("period"), tallies.c.measure, tallies.c.label
        sums = map(func.sum, (tallies.c.number, tallies.c.total, tallies.c.squares))
        try:
            check_schema(self._records)
            with self._records.database.reading() as connection:
                rows = connection.execute(select(*group, *sums).group_by(*group)).all()
        except DatabaseUnavailable:
            return
        counts = {
            PATHOTYPE: _family("first_reports", "Biopsies, by their first report.", "pathotype"),
            OBSTACLE: _family(
                "not_evaluable", "Biopsies that each cause kept from a call.", "cause"
            ),
        }
        of_slides = "measure", "scanner"
        slides = _family("slides_measured", "Slides with cells.", *of_slides)
        means = _family("slide_mean", "The mean over those slides.", *of_slides)
        spreads = _family("slide_sd", "The standard deviation between them.", *of_slides)
        for study, when, measure, label, number, total, squares in rows:
            if measure in counts:
                counts[measure].add_metric([study, when, label], number)
                continue
            labels = [study, when, measure, label]
            slides.add_metric(labels, number)
            means.add_metric(labels, total / number)
            if number > 1:
                variance = (squares - total**2 / number) / (number - 1)
                spreads.add_metric(labels, math.sqrt(max(variance, 0)))
        yield from (*counts.values(), slides, means, spreads)


def _family(name: str, about: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"pathotyper_{name}", about, labels=["study", "period", *labels])
