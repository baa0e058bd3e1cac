"""The cells that a guided count is drawn from, and the draw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pathotyper.analysis.report import report_content
from pathotyper.core.arrays import Floats, Ints
from pathotyper.local.results import REPORT_FILE
from pathotyper.readouts.pathotype.count.effort import Effort, likely_effort
from pathotyper.readouts.pathotype.count.sampling import (
    LEAST_CELLS,
    Draws,
    draw_cells,
    draw_strata,
    stratify,
)
from pathotyper.server.biopsies.analyses import last_decided
from pathotyper.server.biopsies.versions import find_version, open_version
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.version_files import VersionFiles

_PROBABILITY = "probability_plasma"


@dataclass(frozen=True)
class Sample(Draws):
    """The draws, with where each one's cell lies."""

    slides: Ints
    scenes: Ints
    centres_px: Floats


class Population(NamedTuple):
    """The cells of the version that the next one builds on."""

    version: int
    latest_version: int
    sha256: str
    size: int
    threshold_percent: float
    files: VersionFiles

    @property
    def least_answers(self) -> int:
        return min(LEAST_CELLS, self.size)

    def effort(self) -> tuple[Effort, ...]:
        strata, _ = stratify(*self._columns(_PROBABILITY))
        return likely_effort(strata, self.threshold_percent)

    def draw(self) -> Sample:
        """Draw the cells of a count, with a seed that nobody chooses or knows."""
        rng = np.random.default_rng()
        probabilities, slides, scenes, x, y = self._columns(
            _PROBABILITY, "slide", "scene", "x", "y"
        )
        strata, stratum_of_cell = stratify(probabilities)
        draws = draw_strata(strata, rng)
        cells = draw_cells(draws, stratum_of_cell, rng)
        centres_px = np.column_stack([x[cells], y[cells]])
        return Sample(
            **vars(draws), slides=slides[cells], scenes=scenes[cells], centres_px=centres_px
        )

    def _columns(self, *names: str) -> list[np.ndarray]:
        table = self.files.cells().read(list(names), use_threads=False)
        return [table[name].to_numpy() for name in names]


def find_population(records: Records, caller: Caller, biopsy_id: str) -> Population:
    """Return the cells that a count is drawn from.

    Raises `Conflict` unless the latest report has a plasma check.
    """
    caller.require("reviewer")
    with records.database.reading() as connection:
        biopsy = find_biopsy(connection, caller, biopsy_id)
        latest = find_version(connection, biopsy, biopsy.latest_version).version
        decided = last_decided(connection, biopsy_id).analysis.version
    _, files = open_version(records, caller, biopsy_id, decided)
    report = report_content(files.read(REPORT_FILE))
    if "plasma" not in report:
        raise Conflict("This assay has no plasma check to count for.")
    if report["plasma"]["call"] is None:
        raise Conflict("The biopsy is not evaluable, and no count can change that.")
    sha256, threshold = report["provenance"]["cells_sha256"], report["plasma"]["threshold_percent"]
    return Population(decided, latest, sha256, report["cells"]["total"], threshold, files)
