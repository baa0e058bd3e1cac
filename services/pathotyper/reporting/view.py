"""Everything that a rendering of the report shows, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathotyper.reporting.census import SlideCensus
from pathotyper.reporting.figures.closeups import Closeup, draw_closeups
from pathotyper.reporting.figures.gallery import Portrait, draw_gallery
from pathotyper.reporting.figures.gauge import Gauge, draw_gauge
from pathotyper.reporting.figures.pixels import ScenePixels
from pathotyper.reporting.figures.slide_map import SlideMap, draw_slide_map
from pathotyper.reporting.palette import cell_colours, tissue_colours
from pathotyper.reporting.schema import Report
from pathotyper.workspace import Workspace

_MAP_PX = 2e6
_ALL_MAPS_PX = 5e6
"""Shared among the scenes, which bounds the size of the page."""


@dataclass(frozen=True)
class View:
    report: Report
    gauge: Gauge | None
    maps: list[SlideMap]
    closeups: list[Closeup]
    gallery: list[Portrait]
    cell_colours: dict[str, str]
    tissue_colours: dict[str, str]


def build_view(report: Report, slides: Sequence[SlideCensus], workspace: Workspace) -> View:
    scenes = [
        ScenePixels(workspace, slide, scene)
        for slide, census in enumerate(slides)
        for scene in range(len(census.survey.scenes))
    ]
    area_px = min(_MAP_PX, _ALL_MAPS_PX / len(scenes))
    plasma, gauge, gallery = report.plasma, None, []
    if plasma.percent is not None and plasma.interval is not None:
        gauge = draw_gauge(plasma.percent, plasma.interval, plasma.threshold_percent)
        gallery = draw_gallery(scenes, slides)
    return View(
        report=report,
        gauge=gauge,
        maps=[draw_slide_map(pixels, slides[pixels.slide], area_px) for pixels in scenes],
        closeups=draw_closeups(scenes, slides),
        gallery=gallery,
        cell_colours=cell_colours(workspace.models.cells.manifest.classes),
        tissue_colours=tissue_colours(workspace.models.tissue.manifest),
    )
