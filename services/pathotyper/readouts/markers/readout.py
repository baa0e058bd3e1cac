"""Markers, from each slide's survey and gates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pathotyper.analysis import MarkerGates, Workspace
from pathotyper.analysis.cells import marker_column
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.report import Report
from pathotyper.core.arrays import Floats
from pathotyper.readouts.markers.form import Marker, MarkerReport
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.census import SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.closeups import fullest_fields
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.readout import Pictures, Readout


class MarkerReadout(Readout[MarkerReport]):
    limitations = (
        "A marker’s mean takes in what its neighbours and the other dyes spill into a cell. No "
        "channel is unmixed here.",
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.cell_columns = tuple(map(marker_column, workspace.markers))
        slides = range(len(workspace.analysis.slides))
        self._gates = [workspace.load(MarkerGates, slide).by_marker for slide in slides]
        self._positive: Counter[tuple[int, str]] = Counter()

    def measure_cells(self, cells: BlockCells) -> list[Floats]:
        means = [cells.measures.column(name) for name in self.cell_columns]
        for values, (marker, gate) in zip(means, self._gates[cells.slide].items(), strict=True):
            self._positive[cells.slide, marker] += int((values > gate.level).sum())
        return means

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        source = "gates" if self.workspace.gated_types else "model"
        return {
            "types_from": source if len(self.workspace.cell_types) > 1 else None,
            "markers": tuple(self._markers(slides)),
        }

    def pictures(
        self, report: MarkerReport, slides: Sequence[SlideContents], scenes: Sequence[ScenePixels]
    ) -> Pictures:
        types = self.workspace.cell_types
        wanted = {f"Most {name}": [index] for index, name in enumerate(types) if len(types) > 1}
        return Pictures(fields=list(fullest_fields(scenes, slides, wanted)))

    def _markers(self, slides: Sequence[SlideCensus]) -> Iterator[Marker]:
        analysis, gated = self.workspace.analysis, set(self.workspace.markers[1:])
        if panel := analysis.settings.panel:
            gated.update(panel.given_gates(analysis.biopsy.batch), *map(panel.rule, panel.types))
        for index, slide in enumerate(slides):
            for channel in slide.survey.channels:
                name = channel.marker
                gate = self._gates[index].get(name) if name in gated else None
                yield Marker(
                    slide=index,
                    marker=name,
                    channel=channel.index + 1,
                    colour=channel.colour,
                    gate=gate.level if gate else None,
                    gate_source=gate.source if gate else None,
                    positive_cells=self._positive[index, name] if gate else None,
                )


READOUT = MarkerReadout
