"""The pathotype, from the census of a biopsy's slides."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import Fragment, Workspace
from pathotyper.analysis.counts import standing_count
from pathotyper.analysis.evidence import Evidence, immune_types
from pathotyper.analysis.report import Report
from pathotyper.analysis.review import Ruling
from pathotyper.readouts.pathotype.aggregates import Aggregate, find_aggregates
from pathotyper.readouts.pathotype.criteria import AggregateItem
from pathotyper.readouts.pathotype.form import GradedFragment, PathotypeReport
from pathotyper.readouts.pathotype.reasons import explain_overruling
from pathotyper.readouts.pathotype.verdict import decide
from pathotyper.readouts.pathotype.wording import word_galleries
from pathotyper.stages.reporting.census import SceneCensus, SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.closeups import CloseupSite, fullest_fields
from pathotyper.stages.reporting.figures.gallery import draw_gallery
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.geojson import ReadoutOutline
from pathotyper.stages.reporting.readout import Pictures, Readout


class _Found(NamedTuple):
    slide: int
    fragment: Fragment
    aggregate: Aggregate


class PathotypeReadout(Readout[PathotypeReport]):
    limitations = (
        "No labelled synovium is public, so the starter models learn from other organs. A guided "
        "count, training on the site’s own labels and calibration each sharpen the plasma check.",
        "No model here can tell synovium from other tissue. Only a reviewer can, by confirming "
        "or excluding each fragment.",
        "The scheme is the Birmingham/AMP one for H&E, and is not interchangeable with immunostain "
        "pathotypes.",
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._manifest = workspace.models.cells.manifest
        self._found: list[_Found] = []

    def annotate(self, census: SceneCensus) -> list[ReadoutOutline]:
        lymphocyte, found = immune_types(self._manifest).lymphocyte, []
        for fragment, outline_um, centres_um, called, areas_um2 in census.fragments:
            aggregates = find_aggregates(centres_um, areas_um2, called == lymphocyte, outline_um)
            found += [_Found(census.slide, fragment, aggregate) for aggregate in aggregates]
        self._found += found
        return [_mark(each.outline_um, str(each.grade)) for _, _, each in _largest_first(found)]

    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        # The largest comes last, and so sets its fragment's grade.
        grades = {
            (slide, fragment.number): aggregate.grade
            for slide, fragment, aggregate in reversed(_largest_first(self._found))
        }
        graded = tuple(
            replace(found, piece_grades=_piece_grades(index, slides[index], grades))
            for index, found in enumerate(evidence.slides)
        )
        assay, settings = self.workspace.analysis.assay, self.workspace.analysis.settings
        review = self.workspace.analysis.review
        count = standing_count(review.counts, common.provenance.cells_sha256)
        verdict = decide(
            Evidence(graded),
            tuple(map(self._item, _largest_first(self._found))),
            assay,
            self._manifest,
            settings,
            count.result if count else None,
        )
        return {
            "plasma": verdict.plasma,
            "pathotype": verdict.pathotype,
            "model_pathotype": verdict.model_pathotype,
            "synovium_confirmed": {item.confirmed for item in common.fragments} == {True},
            "reasons": verdict.reasons,
            "doubt": verdict.doubt,
            "aggregates": verdict.rule,
            "fragments": tuple(
                GradedFragment(
                    **dict(item), aggregate_grade=grades.get((item.slide, item.number), 0)
                )
                for item in common.fragments
            ),
        }

    def overruled(self, report: PathotypeReport, ruling: Ruling) -> dict[str, Any]:
        # The checks' own reasons stay, but not the sentence that drew their result.
        checks = report.reasons[1:] if report.evaluable else report.reasons
        return {
            "pathotype": ruling,
            "evaluable": report.evaluable and ruling != "not_evaluable",
            "reasons": [explain_overruling(ruling, report.pathotype), *checks],
        }

    def recall(self, outline_um: BaseGeometry, kind: str, name: str) -> ReadoutOutline | None:
        return _mark(outline_um, name.removeprefix("Grade ")) if kind == "aggregate" else None

    def pictures(
        self,
        report: PathotypeReport,
        slides: Sequence[SlideContents],
        scenes: Sequence[ScenePixels],
    ) -> Pictures:
        immune, galleries = immune_types(self._manifest), []
        if report.plasma.percent is not None and report.plasma.interval is not None:
            galleries = word_galleries(report, draw_gallery(scenes, slides, immune.plasma))
        densest = {"Densest infiltrate": list(immune), "Most plasma-cell calls": [immune.plasma]}
        return Pictures(
            layers_on=immune._fields,
            fields=[*_aggregate_fields(report, scenes), *fullest_fields(scenes, slides, densest)],
            galleries=galleries,
        )

    def _item(self, found: _Found) -> AggregateItem:
        slide, fragment, aggregate = found
        pixel_size = self.workspace.extent(slide, fragment.scene).pixel_size
        x, y = pixel_size.um_to_slide(np.array(aggregate.centre_um)).round(1)
        return AggregateItem(
            slide=slide,
            scene=fragment.scene,
            fragment=fragment.number,
            x=x,
            y=y,
            radius_um=round(aggregate.radius_um, 1),
            cell_count=aggregate.cell_count,
            radial_count=aggregate.radial_count,
            grade=aggregate.grade,
        )


def _mark(outline_um: BaseGeometry, grade: str) -> ReadoutOutline:
    return ReadoutOutline(outline_um, "aggregate", f"Grade {grade}", f"G{grade}")


def _aggregate_fields(
    report: PathotypeReport, scenes: Sequence[ScenePixels]
) -> Iterator[CloseupSite]:
    by_place = {(pixels.slide, pixels.scene): pixels for pixels in scenes}
    for item in report.aggregates.items[:2]:
        pixel_um = report.provenance.slides[item.slide].scenes[item.scene].pixel_size_um
        title = f"Grade {item.grade} aggregate in fragment {item.fragment}"
        yield CloseupSite(
            by_place[item.slide, item.scene], title, np.array([item.x, item.y]) * pixel_um
        )


def _largest_first(found: Sequence[_Found]) -> list[_Found]:
    return sorted(found, key=lambda f: (-f.aggregate.radial_count, -f.aggregate.cell_count))


def _piece_grades(
    slide: int, census: SlideCensus, grades: dict[tuple[int, int], int]
) -> tuple[int, ...]:
    """The highest grade in each distinct piece of a slide, given that of each fragment."""
    highest = dict.fromkeys(census.pieces, 0)
    for piece, found in zip(census.pieces, census.fragments, strict=True):
        highest[piece] = max(highest[piece], grades.get((slide, found.fragment.number), 0))
    return tuple(highest.values())


READOUT = PathotypeReadout
