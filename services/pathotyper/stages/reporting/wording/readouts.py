"""What each read-out says of a report. The page, the PDF and the workbench all show this."""

from collections.abc import Sequence
from typing import NamedTuple

from pathotyper.analysis import Workspace
from pathotyper.analysis.readout_packages import load_from_readout
from pathotyper.analysis.report import Report
from pathotyper.stages.reporting.figures.gauge import Gauge
from pathotyper.stages.reporting.wording.opening import Opening
from pathotyper.stages.reporting.wording.tables import Table


class Wording(NamedTuple):
    opening: Opening | None = None
    """The first read-out that gives one heads the report."""
    gauge: Gauge | None = None
    findings: Sequence[Table] = ()
    """Tables that follow the opening."""
    tables: Sequence[Table] = ()
    """Tables that follow the pictures."""


def word_readouts(report: Report, stored: Workspace) -> dict[str, Wording]:
    """Return each read-out's wording by its name. `stored` loads artefacts, but has no models."""
    return {
        name: load_from_readout(name, "wording:word_readout")(report, stored)
        for name in report.provenance.assay.readouts
    }
