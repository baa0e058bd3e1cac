"""Everything that a rendering of the report shows, whatever its format."""

from collections.abc import Sequence
from typing import NamedTuple

from pathotyper.reporting.census import SlideCensus
from pathotyper.reporting.figures.closeups import draw_closeups
from pathotyper.reporting.figures.gallery import draw_gallery
from pathotyper.reporting.figures.gauge import Gauge, draw_gauge
from pathotyper.reporting.figures.pixels import ScenePixels
from pathotyper.reporting.figures.slide_map import draw_slide_map
from pathotyper.reporting.palette import (
    AGGREGATE_COLOUR,
    PAGE_COLOURS,
    cell_colours,
    tissue_colours,
)
from pathotyper.reporting.schema import Report
from pathotyper.reporting.wording.pictures import (
    CloseupSection,
    GallerySection,
    MapSection,
    word_closeups,
    word_gallery,
    word_map,
)
from pathotyper.reporting.wording.result import (
    RESULTS,
    Masthead,
    Result,
    word_masthead,
    word_result,
)
from pathotyper.reporting.wording.tables import Details, word_details
from pathotyper.workspace import Workspace

_MAP_PX = 2e6
_ALL_MAPS_PX = 5e6
"""Shared among the scenes, which bounds the size of the page."""


class View(NamedTuple):
    masthead: Masthead
    result: Result
    gauge: Gauge | None
    maps: list[MapSection]
    closeups: CloseupSection
    gallery: GallerySection
    details: Details
    cell_colours: dict[str, str]
    colours: dict[str, str] = PAGE_COLOURS | {"aggregates": AGGREGATE_COLOUR}
    result_names: dict[str, str] = RESULTS


def build_view(report: Report, slides: Sequence[SlideCensus], workspace: Workspace) -> View:
    scenes = [
        ScenePixels(workspace, slide, scene)
        for slide, census in enumerate(slides)
        for scene in range(len(census.survey.scenes))
    ]
    area_px = min(_MAP_PX, _ALL_MAPS_PX / len(scenes))
    plasma, gauge, portraits = report.plasma, None, []
    if plasma.percent is not None and plasma.interval is not None:
        gauge = draw_gauge(plasma.percent, plasma.interval, plasma.threshold_percent)
        portraits = draw_gallery(scenes, slides)
    cells = cell_colours(workspace.models.cells.manifest.classes)
    tissues = tissue_colours(workspace.models.tissue.manifest)
    maps = [draw_slide_map(pixels, slides[pixels.slide], area_px) for pixels in scenes]
    return View(
        masthead=word_masthead(report),
        result=word_result(report),
        gauge=gauge,
        maps=[word_map(report, picture, cells, tissues) for picture in maps],
        closeups=word_closeups(report, draw_closeups(scenes, slides), cells),
        gallery=word_gallery(report, portraits),
        details=word_details(report, cells),
        cell_colours=cells,
    )
