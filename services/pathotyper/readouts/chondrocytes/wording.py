"""Chondrocytes in words and tables."""

from pathotyper.analysis import Workspace
from pathotyper.analysis.report import Report
from pathotyper.readouts.chondrocytes.form import (
    Cellularity,
    ChondrocyteReport,
    Chondrocytes,
    RegionCellularity,
)
from pathotyper.stages.reporting.wording.opening import Headline, Opening
from pathotyper.stages.reporting.wording.phrases import Named, area, several_slides, whole
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table


def word_readout(report: ChondrocyteReport, stored: Workspace) -> Wording:
    if (found := report.chondrocytes) is None:
        return Wording()
    return Wording(opening=word_result(report, found), tables=[list_regions(report, found)])


def word_result(report: Report, found: Chondrocytes) -> Opening:
    headlines = []
    if sizes := found.area_um2:
        median, spread = (
            f"{sizes.median:.0f} µm²",
            "quartiles {:.0f} to {:.0f}".format(*sizes.quartiles),
        )
        headlines.append(Headline(f"Median {found.outlines} area", median, spread))
    within = f"in {area(found.area_mm2)} mm²"
    if found.per_mm2 is None:
        count = Headline("Whole image", f"{whole(found.count)} cells", within)
        reason = (
            "The image is too large to be taken for cartilage throughout, so no density is given. "
            "Draw around the cartilage, and analyse that region."
        )
        return Opening([*headlines, count], [reason])
    headlines.append(Headline("Chondrocytes", whole(found.count), within))
    headlines.append(Headline("Density", f"{whole(found.per_mm2)} per mm²", None))
    bounded = "tissue" in report.provenance.bundles or all(
        s.region for s in report.provenance.slides
    )
    note = None if bounded else "With no region given, the whole image is taken for cartilage."
    return Opening(headlines, note=note)


def list_regions(report: Report, found: Chondrocytes) -> Table:
    def name(region: RegionCellularity) -> Named:
        slide = f"Slide {region.slide + 1}: " if several_slides(report) else ""
        return Named(f"{slide}x {region.x}, y {region.y}")

    return Table(
        title="Regions",
        columns=["Region at", "Area, mm²", "Cells", "Per mm²", "Median area, µm²", "Diameter, µm"],
        rows=[Row(name(each), _values(each)) for each in found.regions],
    )


def _values(found: Cellularity) -> list[str]:
    sizes = found.area_um2
    return [
        area(found.area_mm2),
        whole(found.count),
        "–" if found.per_mm2 is None else whole(found.per_mm2),
        *([f"{sizes.median:.0f}", f"{found.median_diameter_um:.1f}"] if sizes else "––"),
    ]
