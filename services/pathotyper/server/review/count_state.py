"""A guided count as its reviewer sees it. It says nothing of what the model thinks of a cell."""

import hashlib
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from pathotyper.analysis.codec import decode
from pathotyper.analysis.count_result import Answer, CountedShare, is_decisive
from pathotyper.analysis.counts import CountSummary, standing_count, summarise_counts
from pathotyper.core.schema import Record
from pathotyper.readouts.pathotype.count.effort import Effort
from pathotyper.readouts.pathotype.count.estimate import estimate_count
from pathotyper.readouts.pathotype.count.sampling import MOST_CELLS, SCREEN_CELLS
from pathotyper.server.biopsies.analyses import begun_counts, version_basis
from pathotyper.server.db.access import Caller
from pathotyper.server.db.context import Records
from pathotyper.server.db.tables import counts
from pathotyper.server.review.count_sample import Population, Sample, find_population
from pathotyper.stages.reporting.figures.gauge import Gauge, draw_gauge

AnswerName = Literal["plasma", "other", "not_a_cell", "cannot_tell"]


class DrawnCell(Record):
    """A cell that was drawn for a count. `x` and `y` are in level-0 pixels of its scene."""

    slide: int
    scene: int
    x: float
    y: float


class Screen(Record):
    start: int
    """How many draws come before it."""
    cells: tuple[DrawnCell, ...]
    answers: tuple[AnswerName, ...]
    """Empty until it is answered."""


class CountState(Record):
    version: int
    """The last report without a signature, whose cells are drawn."""
    latest_version: int
    population: int
    threshold_percent: float
    least_cells: int
    """That must be answered before the count can be finished."""
    most_cells: int
    others: tuple[CountSummary, ...]
    """The biopsy's other counts, such as those that became void."""
    number: int | None = None
    """Null until a count of these cells is begun."""
    effort: tuple[Effort, ...] | None = None
    """Given only until then."""
    answered: int = 0
    answers_sha256: str | None = None
    """It changes with any answer. Name it to finish the count as it is shown here."""
    share: CountedShare | None = None
    gauge: Gauge | None = None
    """Where the share and the threshold lie on the report's scale."""
    decisive: bool = False
    reported: bool = False
    """Whether the latest report rests on just these answers."""
    screen: Screen | None = None
    """The one to answer. Null when no cell is left."""
    previous: Screen | None = None
    """The one answered last, which can be revised."""


class LiveCount(NamedTuple):
    """The last count that was begun on the present cells."""

    number: int
    sample: Sample
    answers: bytes
    """An `Answer` in each byte."""
    counted_by: list[str]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.answers).hexdigest()

    def share(self, threshold_percent: float) -> CountedShare | None:
        answers = np.frombuffer(self.answers, np.uint8)
        return estimate_count(self.sample, answers, threshold_percent) if self.answers else None

    def screen(self, start: int) -> Screen | None:
        if start not in range(len(self.sample)):
            return None
        part, sample = slice(start, start + SCREEN_CELLS), self.sample
        places = zip(sample.slides[part], sample.scenes[part], sample.centres_px[part], strict=True)
        return Screen(
            start=start,
            cells=tuple(DrawnCell(slide=s, scene=c, x=x, y=y) for s, c, (x, y) in places),
            answers=tuple(Answer(code).name.lower() for code in self.answers[part]),
        )

    @property
    def last_start(self) -> int:
        """Return where the screen answered last starts, or a negative number if there is none."""
        return (len(self.answers) - 1) // SCREEN_CELLS * SCREEN_CELLS


def live_count(connection: Connection, biopsy_id: str, cells: Population) -> LiveCount | None:
    query = select(counts).filter_by(biopsy_id=biopsy_id, cells_sha256=cells.sha256)
    row = connection.execute(query.order_by(counts.c.number.desc()).limit(1)).first()
    if row is None:
        return None
    return LiveCount(row.number, decode(Sample, row.sample), row.answers, row.counted_by)


def count_state(records: Records, caller: Caller, biopsy_id: str) -> CountState:
    cells = find_population(records, caller, biopsy_id)
    with records.database.reading() as connection:
        review = version_basis(connection, biopsy_id, cells.version).analysis.review
        live = live_count(connection, biopsy_id, cells)
        begun = begun_counts(connection, biopsy_id, review)
    summaries = summarise_counts(begun, cells.sha256)
    state = CountState(
        version=cells.version,
        latest_version=cells.latest_version,
        population=cells.size,
        threshold_percent=cells.threshold_percent,
        least_cells=cells.least_answers,
        most_cells=min(MOST_CELLS, cells.size),
        others=tuple(count for count in summaries if live is None or count.number != live.number),
    )
    if live is None:
        return state.model_copy(update={"effort": cells.effort()})
    share = live.share(cells.threshold_percent)
    standing = standing_count(review.counts, cells.sha256)
    progress = {
        "number": live.number,
        "answered": len(live.answers),
        "answers_sha256": live.sha256,
        "share": share,
        "gauge": share and draw_gauge(share.percent, share.interval, cells.threshold_percent),
        "decisive": share is not None and is_decisive(share.interval, cells.threshold_percent),
        "reported": standing is not None
        and (standing.number, standing.result) == (live.number, share),
        "screen": live.screen(len(live.answers)),
        "previous": live.screen(live.last_start),
    }
    return state.model_copy(update=progress)
