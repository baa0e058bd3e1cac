"""Markers in words and tables."""

import math
from collections.abc import Iterator, Mapping, Sequence

from pathotyper.analysis import MarkerGate, MarkerGates, Workspace
from pathotyper.readouts.markers.form import Marker, MarkerReport
from pathotyper.stages.reporting.wording.opening import Headline, Opening
from pathotyper.stages.reporting.wording.phrases import (
    Named,
    several_slides,
    slide_name,
    titled,
    whole,
)
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table

_MOST_HEADLINES = 4
_BARS = "▁▂▃▄▅▆▇█"
_SOURCES = {
    "panel": "The panel",
    "batch": "The batch",
    "two_populations": "Automatic",
    "one_population": "Automatic",
}
_LEADS = {
    "gates": "Each cell takes the first of the panel’s types whose gates it meets.",
    "model": "The model that outlined the cells also typed them. No gate decides a type.",
    None: "Cells are counted but not typed, since no panel lists any types.",
}


def word_readout(report: MarkerReport, stored: Workspace) -> Wording:
    slides = range(len(report.provenance.slides))
    gates = [stored.load(MarkerGates, slide).by_marker for slide in slides]
    return Wording(
        opening=word_result(report) if report.evaluable else None,
        findings=[list_markers(report, gates)],
    )


def word_result(report: MarkerReport) -> Opening:
    cells = report.cells
    typed = list(cells.by_type.items())[:_MOST_HEADLINES] if report.types_from else []
    headlines = [Headline(titled(name), whole(n), f"{n / cells.total:.1%}") for name, n in typed]
    headlines.append(
        Headline("All types" if typed else "Found", f"{whole(cells.total)} cells", None)
    )
    return Opening(headlines, [_LEADS[report.types_from], *_cautions(report)])


def list_markers(report: MarkerReport, gates: Sequence[Mapping[str, MarkerGate]]) -> Table:
    rows = []
    for each in report.markers:
        values = ["–"] * 4
        if each.gate_source and (cells := report.provenance.slides[each.slide].cells):
            share = f"{(each.positive_cells or 0) / cells:.1%}"
            histogram = _histogram(gates[each.slide][each.marker])
            values = [f"{each.gate:.10g}", _SOURCES[each.gate_source], share, histogram]
        rows.append(Row(Named(_name(report, each), each.colour), [str(each.channel), *values]))
    return Table(
        title="Markers",
        columns=["Marker", "Channel", "Gate", "Set by", "Positive", "Cells, dim to bright"],
        rows=rows,
        note="A gate is a cell’s mean intensity, in the file’s own units. It is the line in the "
        "histogram, whose scale is logarithmic. The colours are those of the pictures.",
    )


def _cautions(report: MarkerReport) -> Iterator[str]:
    panel, batch = report.provenance.settings.panel, report.biopsy.batch
    if panel and panel.batches and all(each.gate_source != "batch" for each in report.markers):
        yield "The panel has gates for some batches, but " + (
            f"none for {batch}." if batch else "this biopsy names no batch."
        )
    if names := report.automatic_gates:
        yield (
            f"No gate was given for {', '.join(names)}, so each slide’s own cells set one. Check "
            "it, and fix it in the panel before comparing specimens."
        )
    if lone := [_name(report, m) for m in report.markers if m.gate_source == "one_population"]:
        yield (
            f"The cells form a single population in {', '.join(lone)}, which is taken to lack the "
            "marker. If they all have it, give a gate."
        )


def _name(report: MarkerReport, each: Marker) -> str:
    where = f" ({slide_name(report, each.slide).lower()})" if several_slides(report) else ""
    return each.marker + where


def _histogram(gate: MarkerGate) -> str:
    """Heights are square roots, so that a rare population shows."""
    most = max(*gate.below, *gate.above, 1)
    return "│".join(
        "".join(_BARS[math.ceil((len(_BARS) - 1) * math.sqrt(count / most))] for count in side)
        for side in (gate.below, gate.above)
    )
