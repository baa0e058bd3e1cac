"""Everything that a rendering of the report shows, whatever its format."""

from collections.abc import Sequence
from typing import NamedTuple

from pathotyper.analysis import Workspace
from pathotyper.analysis.report import Report
from pathotyper.stages.reporting.census import SlideContents
from pathotyper.stages.reporting.figures.closeups import draw_closeups, fullest_fields
from pathotyper.stages.reporting.figures.gauge import Gauge
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.figures.slide_map import draw_slide_map
from pathotyper.stages.reporting.palette import (
    MARK_COLOUR,
    PAGE_COLOURS,
    cell_colours,
    tissue_colours,
)
from pathotyper.stages.reporting.readout import start_readouts
from pathotyper.stages.reporting.wording.opening import (
    Masthead,
    Opening,
    word_advice,
    word_facts,
    word_identity,
    word_masthead,
    word_opening,
)
from pathotyper.stages.reporting.wording.pictures import (
    CloseupSection,
    GallerySection,
    MapSection,
    word_closeups,
    word_map,
)
from pathotyper.stages.reporting.wording.readouts import word_readouts
from pathotyper.stages.reporting.wording.review import word_review
from pathotyper.stages.reporting.wording.tables import Details, Table, word_details

_MAP_PX = 2e6
_ALL_MAPS_PX = 5e6
"""Shared among the scenes, which bounds the size of the page."""


class ReportView(NamedTuple):
    masthead: Masthead
    identity: dict[str, str]
    result: Opening
    gauge: Gauge | None
    advice: dict[str, str]
    review: list[str]
    facts: dict[str, str]
    findings: list[Table]
    maps: list[MapSection]
    closeups: CloseupSection
    galleries: list[GallerySection]
    details: Details
    cell_colours: dict[str, str]
    colours: dict[str, str] = PAGE_COLOURS | {"marks": MARK_COLOUR}


def build_view(
    report: Report,
    slides: Sequence[SlideContents],
    workspace: Workspace,
) -> ReportView:
    scenes = [
        ScenePixels(workspace, slide, scene)
        for slide, census in enumerate(slides)
        for scene in range(len(census.survey.scenes))
    ]
    added = [each.pictures(report, slides, scenes) for each in start_readouts(workspace)]
    said = word_readouts(report, workspace).values()
    opening, gauge = next(
        ((each.opening, each.gauge) for each in said if each.opening), (word_opening(report), None)
    )
    cells, tissues = cell_colours(workspace.cell_types), tissue_colours(workspace.tissues)
    layers_on = next((each.layers_on for each in added if each.layers_on), workspace.cell_types)
    area_px, maps = min(_MAP_PX, _ALL_MAPS_PX / len(scenes)), []
    for pixels in scenes:
        census = slides[pixels.slide]
        kinds = dict.fromkeys(f"{mark.kind}s" for mark in census.annotations[pixels.scene])
        picture = draw_slide_map(pixels, census, area_px)
        marks_name = ", ".join(kinds).capitalize()
        maps.append(word_map(report, picture, cells, tissues, layers_on, marks_name))
    fields = [field for each in added for field in each.fields]
    fields += fullest_fields(scenes, slides, {"Most cells": range(len(cells))})
    return ReportView(
        masthead=word_masthead(report, opening, workspace.analysis.filing),
        identity=word_identity(report, workspace.analysis.filing),
        result=opening,
        gauge=gauge,
        advice=word_advice(report, opening),
        review=word_review(report),
        facts=word_facts(report),
        findings=[table for each in said for table in each.findings if table.rows],
        maps=maps,
        closeups=word_closeups(report, draw_closeups(fields), cells),
        galleries=[gallery for each in added for gallery in each.galleries],
        details=word_details(report, cells, [table for each in said for table in each.tables]),
        cell_colours=cells,
    )
