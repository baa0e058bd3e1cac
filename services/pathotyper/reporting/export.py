"""The one pass over a biopsy's blocks, which writes the cell files and takes the census."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from pathotyper.cells import Context, Measures, Nuclei, Types
from pathotyper.readouts.sections import group_sections
from pathotyper.reporting.blocks import BlockCells, FragmentFinder, slide_outlines
from pathotyper.reporting.census import (
    CELL,
    FragmentCensus,
    SlideCensus,
    cell_records,
    count_fragments,
)
from pathotyper.reporting.geojson import FeatureWriter, geojson_name
from pathotyper.reporting.palette import AGGREGATE_COLOUR, cell_colours, tissue_colours
from pathotyper.reporting.parquet import (
    ID_SCHEMA,
    TableWriter,
    cell_batch,
    cell_schema,
    feature_batch,
)
from pathotyper.workspace import Fragment, TissueMap, Workspace


def export_cells(workspace: Workspace) -> tuple[list[SlideCensus], set[str]]:
    """Publish the Parquet and GeoJSON files. Returns each slide's census, and the devices used."""
    with ExitStack() as files:
        schema = cell_schema(workspace.models.cells.manifest.classes)
        cells = files.enter_context(_table(workspace, "cells.parquet", schema))
        features = None
        if workspace.analysis.settings.all_features:
            features = files.enter_context(_table(workspace, "features.parquet", ID_SCHEMA))
        exporter = _Exporter(workspace, cells, features)
        slides = [exporter.slide(slide) for slide in range(len(workspace.analysis.slides))]
    return slides, exporter.devices


@contextmanager
def _table(workspace: Workspace, name: str, empty_schema: pa.Schema) -> Iterator[TableWriter]:
    with workspace.publish(name) as stream, closing(TableWriter(stream, empty_schema)) as table:
        yield table


class _Exporter:
    def __init__(
        self, workspace: Workspace, cells: TableWriter, features: TableWriter | None
    ) -> None:
        self._workspace = workspace
        self._cell_table, self._feature_table = cells, features
        self._cells, self._tissues = (
            workspace.models.cells.manifest,
            workspace.models.tissue.manifest,
        )
        self._next_id = 0
        self.devices: set[str] = set()

    def slide(self, slide: int) -> SlideCensus:
        survey, tissue = self._workspace.survey(slide), self._workspace.load(TissueMap, slide)
        scenes = [self._scene(slide, scene, tissue) for scene in range(len(survey.scenes))]
        fragments = [fragment for _, found in scenes for fragment in found]
        fragments.sort(key=lambda census: census.fragment.number)
        pieces = group_sections(
            [census.outline_um for census in fragments], [census.centres_um for census in fragments]
        )
        return SlideCensus(survey, tissue, [cells for cells, _ in scenes], fragments, pieces)

    def _scene(
        self, slide: int, scene: int, tissue: TissueMap
    ) -> tuple[NDArray[np.void], list[FragmentCensus]]:
        workspace, scenes = self._workspace, self._workspace.survey(slide).scenes
        name = geojson_name(slide, len(workspace.analysis.slides), scene, len(scenes))
        fragments = [fragment for fragment in tissue.fragments if fragment.scene == scene]
        records = [np.empty(0, CELL)]
        with workspace.publish(name) as stream:
            pixel_size = scenes[scene].extent.pixel_size
            geojson = FeatureWriter(stream, pixel_size, cell_colours(self._cells.classes))
            for block in self._blocks(slide, scene, fragments):
                self._tabulate(block)
                geojson.add_cells(block)
                records.append(cell_records(block))
            cells = np.concatenate(records)
            found = count_fragments(fragments, cells, self._cells)
            colours = tissue_colours(self._tissues)
            for region in tissue.regions:
                if region.scene == scene:
                    outline_um = shapely.from_wkb(region.outline_wkb)
                    geojson.add_annotation(outline_um, region.tissue, colours[region.tissue])
            for aggregate in (aggregate for census in found for aggregate in census.aggregates):
                label = f"Grade {aggregate.grade}"
                geojson.add_annotation(aggregate.outline_um, "aggregate", AGGREGATE_COLOUR, label)
            geojson.close()
        return cells, found

    def _blocks(
        self, slide: int, scene: int, fragments: Sequence[Fragment]
    ) -> Iterator[BlockCells]:
        """The blocks of a scene that hold cells."""
        load, survey = self._workspace.load, self._workspace.survey(slide).scenes[scene]
        finder, pixel_size = FragmentFinder(fragments), survey.extent.pixel_size
        for block in survey.blocks:
            nuclei = load(Nuclei, slide, block)
            if not len(nuclei):
                continue
            self.devices.add(nuclei.device)
            first_id, self._next_id = self._next_id, self._next_id + len(nuclei)
            yield BlockCells(
                slide=slide,
                block=block,
                ids=np.arange(first_id, self._next_id),
                nuclei=nuclei,
                measures=load(Measures, slide, block),
                types=load(Types, slide, block),
                fragments=finder.numbers(nuclei.centres_um),
                centres_px=pixel_size.um_to_slide(nuclei.centres_um).round(2),
                outlines_px=slide_outlines(nuclei.outlines_um, pixel_size),
            )

    def _tabulate(self, cells: BlockCells) -> None:
        self._cell_table.add(cell_batch(cells, self._cells.classes, self._tissues.classes))
        if self._feature_table:
            context = self._workspace.load(Context, cells.slide, cells.block)
            self._feature_table.add(feature_batch(cells, context))
