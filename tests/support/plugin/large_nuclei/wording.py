from pathotyper.stages.reporting.wording.phrases import Named
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table


def word_readout(report, stored):
    row = Row(Named("Above the limit"), [f"{report.large_nuclei} of {report.cells.total}"])
    return Wording(findings=[Table("Large nuclei", ["Nuclei", "Count"], [row])])
