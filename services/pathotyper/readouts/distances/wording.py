"""The table of distances."""

from pathotyper.analysis import Workspace
from pathotyper.readouts.distances.form import DistanceReport
from pathotyper.stages.reporting.palette import cell_colours
from pathotyper.stages.reporting.wording.phrases import Named, quartiles, titled, whole
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table

_MOST_COLUMNS = 5
"""With more types, the table has no room for quartiles."""


def word_readout(report: DistanceReport, stored: Workspace) -> Wording:
    colours = cell_colours(list(report.cells.by_type))
    present = [name for name in colours if report.cells.by_type[name]]
    narrow = len(present) <= _MOST_COLUMNS
    rows = []
    for source in present:
        spreads = [report.distances_um[source][target] for target in present]
        values = [quartiles(s) if narrow or not s else whole(s.median) for s in spreads]
        rows.append(Row(Named(titled(source), colours[source]), values))
    columns = ["From", *(f"To {name}" for name in present)]
    note = "Medians, with their quartiles." if narrow else "Medians."
    return Wording(findings=[Table("Distance to the nearest cell, µm", columns, rows, note)])
