"""The table of sizes."""

from pathotyper.analysis import Workspace
from pathotyper.readouts.sizes.form import SizeReport
from pathotyper.stages.reporting.palette import cell_colours
from pathotyper.stages.reporting.wording.phrases import Named, quartiles, titled, whole
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table


def word_readout(report: SizeReport, stored: Workspace) -> Wording:
    sizes, colours = report.sizes, cell_colours(list(report.cells.by_type))
    rows = [
        Row(
            Named(titled(name), colours[name]),
            [whole(area.cells), quartiles(area), quartiles(sizes.perimeter_um[name])],
        )
        for name, area in sizes.area_um2.items()
        if area
    ]
    kind = titled(sizes.adjective)
    columns = ["Type", "Cells", f"{kind} area, µm²", f"{kind} perimeter, µm"]
    return Wording(findings=[Table("Sizes", columns, rows, "Medians, with their quartiles.")])
