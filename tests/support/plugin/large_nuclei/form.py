from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.schema import Record


class Parameters(Record):
    least_um2: float = 50


class LargeNucleiReport(Report):
    large_nuclei: int


PART = Part(
    LargeNucleiReport,
    columns=lambda report: {"large_nuclei": report.large_nuclei},
    line=lambda report: f"{report.large_nuclei} large nuclei",
    check=needing("nuclei", "large_nuclei"),
    parameters=Parameters,
)
