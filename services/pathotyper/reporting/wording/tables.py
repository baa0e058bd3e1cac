"""The tables, the limits and the provenance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pathotyper.reporting.schema import Report, SlideDetails
from pathotyper.reporting.wording.phrases import (
    Named,
    area,
    per_slide,
    several_slides,
    slide_name,
    whole,
)

_MOST_ROWS = 20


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


def word_details(report: Report, cell_colours: Mapping[str, str]) -> Details:
    return Details(
        summaries=[*([_cells(report, cell_colours)] if report.cells.total else []), _areas(report)],
        listings=[table for table in (_fragments(report), _aggregates(report)) if table.rows],
        limits_title="What the call rests on",
        limits=report.limitations,
        sources_title="Provenance",
        sources=_sources(report),
    )


def _cells(report: Report, colours: Mapping[str, str]) -> Table:
    cells, rows = report.cells, []
    per_mm2 = None if report.plasma.percent is None else cells.per_mm2
    for name, count in cells.by_type.items():
        rates = [f"{100 * count / cells.total:.1f}%", whole(per_mm2[name])] if per_mm2 else []
        rows.append(Row(Named(name.capitalize(), colours[name]), [whole(count), *rates]))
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


def _fragments(report: Report) -> Table:
    largest = sorted(report.fragments, key=lambda item: -item.area_mm2)[:_MOST_ROWS]
    rows = [
        Row(
            _fragment_name(report, item.slide, item.number),
            [
                area(item.area_mm2),
                *map(whole, (item.cells, item.by_type["lymphocyte"], item.by_type["plasma"])),
                *(str(number or "–") for number in (item.aggregate_grade, item.section_of)),
            ],
        )
        for item in sorted(largest, key=lambda item: (item.slide, item.number))
    ]
    columns = ["Fragment", "mm²", "Cells", "Lymphocyte", "Plasma", "Highest grade", "Section of"]
    return Table("Fragments", columns, rows, _more(len(report.fragments)))


def _aggregates(report: Report) -> Table:
    items = report.aggregates.items
    rows = [
        Row(
            _fragment_name(report, a.slide, a.fragment),
            [*map(whole, (a.grade, a.radial_count, a.cell_count, a.radius_um, a.x, a.y))],
        )
        for a in items[:_MOST_ROWS]
    ]
    columns = ["Grade", "Radial count", "Cells, estimated", "Radius, µm", "x, px", "y, px"]
    return Table("Aggregates", ["Fragment", *columns], rows, _more(len(items)))


def _fragment_name(report: Report, slide: int, number: int) -> Named:
    prefix = f"{slide_name(report, slide)}, " if several_slides(report) else ""
    return Named(f"{prefix}{number}")


def _more(count: int) -> str | None:
    if count <= _MOST_ROWS:
        return None
    return f"The largest {_MOST_ROWS} of {whole(count)}; report.json lists them all."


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
    analysis = (
        f"Pathotyper {made.software_version}; assay: {made.assay.name}; "
        f"criterion: {made.settings.criterion}{f'; device: {made.device}' if made.device else ''}"
    )
    return [*slides, *models, Source("Analysis", analysis)]


def _slide_text(slide: SlideDetails) -> str:
    sizes = "".join(f"{whole(s.width_px)} × {whole(s.height_px)} px, " for s in slide.scenes)
    source = "from the file" if slide.mpp_source == "file" else "given by the user"
    region = "; only a chosen region was analysed" if slide.region else ""
    return (
        f"{slide.format}, {sizes}{round(slide.mpp, 4)} µm per pixel ({source}); "
        f"stain: {slide.stain}{region}"
    )
