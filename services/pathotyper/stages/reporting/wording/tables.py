"""The tables, the limits and the provenance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pathotyper.analysis.report import Report, SlideDetails
from pathotyper.stages.reporting.wording.phrases import (
    Named,
    area,
    per_slide,
    slide_name,
    titled,
    whole,
)


class Row(NamedTuple):
    head: Named
    values: Sequence[str]


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str | None = None
    findings: Sequence[str] = ()


class Source(NamedTuple):
    name: str
    text: str
    sha256: str | None = None


class Details(NamedTuple):
    summaries: list[Table]
    """Narrow enough to stand side by side."""
    listings: list[Table]
    limits_title: str
    limits: Sequence[str]
    sources_title: str
    sources: list[Source]


def word_details(report: Report, cell_colours: Mapping[str, str], listings: list[Table]) -> Details:
    return Details(
        summaries=[*([_cells(report, cell_colours)] if report.cells.total else []), _areas(report)],
        listings=[table for table in listings if table.rows],
        limits_title=f"What the {'call' if _has_call(report) else 'result'} rests on",
        limits=report.limitations,
        sources_title="Provenance",
        sources=_sources(report),
    )


def _cells(report: Report, colours: Mapping[str, str]) -> Table:
    cells, rows = report.cells, []
    per_mm2 = cells.per_mm2 if report.evaluable else None
    for name, count in cells.by_type.items():
        rates = [f"{100 * count / cells.total:.1f}%", whole(per_mm2[name])] if per_mm2 else []
        rows.append(Row(Named(titled(name), colours[name]), [whole(count), *rates]))
    columns = ["Type", "Cells", *(["Share", "Per mm²"] if per_mm2 else [])]
    return Table("Cells, as called", columns, rows)


def _areas(report: Report) -> Table:
    quality = report.quality
    areas_mm2 = {
        "Analysed": report.tissue_area_mm2,
        "Artefact, left out": quality.artefact_area_mm2,
        "Unreadable": quality.unreadable_area_mm2,
    }
    return Table(
        title="Quality",
        columns=[per_slide(report, "Area"), "mm²"],
        rows=[Row(Named(name), [area(mm2)]) for name, mm2 in areas_mm2.items()],
        note=None if quality.findings else "Every quality gate was passed.",
        findings=[finding.message for finding in quality.findings],
    )


def _sources(report: Report) -> list[Source]:
    made = report.provenance
    slides = [
        Source(slide_name(report, index), _slide_text(slide), slide.sha256)
        for index, slide in enumerate(made.slides)
    ]
    models = [
        Source(f"{kind.capitalize()} model", f"{bundle.name} {bundle.version}", bundle.sha256)
        for kind, bundle in made.bundles.items()
    ]
    analysis = [f"Pathotyper {made.software_version}", f"assay: {made.assay.name}"]
    analysis += [f"criterion: {made.settings.criterion}"] if _has_call(report) else []
    analysis += [f"device: {made.device}"] if made.device else []
    steps = ", ".join(f"{step} {version}" for step, version in made.steps.items())
    method = [Source("Steps", steps)] if steps else []
    return [*slides, *models, Source("Analysis", "; ".join(analysis)), *method]


def _has_call(report: Report) -> bool:
    return "pathotype" in report.provenance.assay.readouts


def _slide_text(slide: SlideDetails) -> str:
    sizes = "".join(f"{whole(s.width_px)} × {whole(s.height_px)} px, " for s in slide.scenes)
    source = "from the file" if slide.mpp_source == "file" else "given by the user"
    region = "; only a chosen region was analysed" if slide.region else ""
    block = f"; block: {slide.block}" if slide.block else ""
    return (
        f"{slide.format}, {sizes}{round(slide.mpp, 4)} µm per pixel ({source}); "
        f"stain: {slide.stain}{block}{region}"
    )
