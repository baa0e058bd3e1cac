"""The one pass over a biopsy's blocks, which writes the cell files and takes the census."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from pathotyper.analysis import Fragment, TissueMap, Workspace
from pathotyper.analysis.cells import Context
from pathotyper.analysis.evidence import soft_counts
from pathotyper.core.arrays import Floats
from pathotyper.models.assays import Step
from pathotyper.stages.reporting.blocks import BlockCells, CellReader
from pathotyper.stages.reporting.census import (
    CELL,
    SceneCensus,
    SlideCensus,
    cell_records,
    split_by_fragment,
)
from pathotyper.stages.reporting.exclusion import without_fragments
from pathotyper.stages.reporting.geojson import FeatureWriter, ReadoutOutline, geojson_name
from pathotyper.stages.reporting.palette import MARK_COLOUR, cell_colours, tissue_colours
from pathotyper.stages.reporting.parquet import (
    ID_SCHEMA,
    TableWriter,
    cell_batch,
    cell_schema,
    feature_batch,
)
from pathotyper.stages.reporting.readout import Readout
from pathotyper.stages.reporting.sections import group_sections


def export_cells(
    workspace: Workspace, readouts: Sequence[Readout[Any]]
) -> tuple[list[SlideCensus], set[str]]:
    """Publish the Parquet and GeoJSON files. Returns each slide's census, and the devices used."""
    with ExitStack() as files:
        schema = cell_schema(
            workspace.cell_types, (name for each in readouts for name in each.cell_columns)
        )
        cells = files.enter_context(_table(workspace, "cells.parquet", schema))
        features = None
        if workspace.analysis.settings.all_features:
            features = files.enter_context(_table(workspace, "features.parquet", ID_SCHEMA))
        exporter = _Exporter(workspace, readouts, cells, features)
        slides = [exporter.slide(slide) for slide in range(len(workspace.analysis.slides))]
    return slides, exporter.reader.devices


@contextmanager
def _table(workspace: Workspace, name: str, empty_schema: pa.Schema) -> Iterator[TableWriter]:
    with workspace.publish(name) as stream, closing(TableWriter(stream, empty_schema)) as table:
        yield table


class _Exporter:
    def __init__(
        self,
        workspace: Workspace,
        readouts: Sequence[Readout[Any]],
        cells: TableWriter,
        features: TableWriter | None,
    ) -> None:
        self._workspace, self._readouts = workspace, readouts
        self._cell_table, self._feature_table = cells, features
        self._types, self._tissues = workspace.cell_types, workspace.tissues
        self._soft_counts = np.zeros((len(workspace.analysis.slides), len(self._types)))
        self.reader = CellReader(workspace)

    def slide(self, slide: int) -> SlideCensus:
        survey, tissue = self._workspace.survey(slide), self._workspace.load(TissueMap, slide)
        excluded = self._workspace.analysis.review.excluded(slide, tissue.fragments)
        tissue = without_fragments(tissue, excluded)
        scenes = [
            self._scene(slide, scene, tissue, excluded) for scene in range(len(survey.scenes))
        ]
        fragments = [fragment for census, _ in scenes for fragment in census.fragments]
        fragments.sort(key=lambda census: census.fragment.number)
        pieces = group_sections(
            [census.outline_um for census in fragments],
            [census.centres_um for census in fragments],
            [census.fragment.scene for census in fragments],
        )
        cells, annotations = [census.cells for census, _ in scenes], [found for _, found in scenes]
        soft = self._soft_counts[slide]
        return SlideCensus(survey, tissue, cells, fragments, annotations, pieces, excluded, soft)

    def _scene(
        self, slide: int, scene: int, tissue: TissueMap, excluded: Sequence[Fragment]
    ) -> tuple[SceneCensus, list[ReadoutOutline]]:
        workspace, scenes = self._workspace, self._workspace.survey(slide).scenes
        name = geojson_name(slide, len(workspace.analysis.slides), scene, len(scenes))
        records = [np.empty(0, CELL)]
        with workspace.publish(name) as stream:
            pixel_size = scenes[scene].extent.pixel_size
            geojson = FeatureWriter(stream, pixel_size, cell_colours(self._types))
            for block in self.reader.blocks(slide, scene, tissue.fragments, excluded):
                self._tabulate(block)
                self._count_softly(block)
                geojson.add_cells(block)
                records.append(cell_records(block))
            cells = np.concatenate(records)
            fragments = [fragment for fragment in tissue.fragments if fragment.scene == scene]
            census = SceneCensus(slide, scene, cells, split_by_fragment(cells, fragments))
            found = self._annotate(geojson, census, tissue)
            geojson.close()
        return census, found

    def _annotate(
        self, geojson: FeatureWriter, census: SceneCensus, tissue: TissueMap
    ) -> list[ReadoutOutline]:
        """Write a scene's tissues and what the read-outs find there, and return the latter."""
        colours = tissue_colours(self._tissues)
        for region in tissue.regions:
            if region.scene == census.scene:
                outline_um = shapely.from_wkb(region.outline_wkb)
                measured: dict[str, float] = {}
                for readout in self._readouts:
                    measured |= readout.measure_tissue(census, region.tissue, outline_um)
                colour = colours[region.tissue]
                geojson.add_annotation(outline_um, region.tissue, colour, measurements=measured)
        found = [each for readout in self._readouts for each in readout.annotate(census)]
        for each in found:
            geojson.add_annotation(each.outline_um, each.kind, MARK_COLOUR, each.name)
        return found

    def _count_softly(self, cells: BlockCells) -> None:
        if classifier := self._workspace.models.by_kind.get("cells"):
            counts = soft_counts(cells.types.probabilities, classifier.manifest.call_weights)
            self._soft_counts[cells.slide] += counts.sum(axis=0)

    def _tabulate(self, cells: BlockCells) -> None:
        measures: dict[str, Floats] = {}
        for readout in self._readouts:
            measures.update(zip(readout.cell_columns, readout.measure_cells(cells), strict=True))
        self._cell_table.add(cell_batch(cells, self._types, self._tissues.classes, measures))
        if self._feature_table:
            context = Context((), np.empty((len(cells.ids), 0), np.float32))
            if Step.CONTEXT in self._workspace.analysis.assay.steps:
                stored = self._workspace.load(Context, cells.slide, cells.block)
                context = Context(stored.names, stored.values[cells.rows])
            self._feature_table.add(feature_batch(cells, context))
