"""Surveying, reading and showing a colour image of a stained section."""

from collections.abc import Sequence

from pathotyper.analysis import Analysis, Channel, SlideInput, Survey
from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box
from pathotyper.slides import Region, Scene, SlideFile
from pathotyper.stages.tiling.survey import survey_slide


def survey(slide: SlideFile, given: SlideInput, analysis: Analysis) -> tuple[Survey, list[Rgb]]:
    return survey_slide(slide, given, analysis.grid, analysis.assay)


def read(scene: Scene, channels: Sequence[Channel], box: Box, mpp: float) -> Region:
    return scene.read(box, mpp)


def show(pixels: Rgb, channels: Sequence[Channel]) -> Rgb:
    return pixels
