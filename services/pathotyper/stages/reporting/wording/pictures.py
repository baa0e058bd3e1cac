"""The titles, keys and captions of the pictures."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pathotyper.analysis.report import Report
from pathotyper.stages.reporting.figures.closeups import Closeup
from pathotyper.stages.reporting.figures.gallery import Portrait
from pathotyper.stages.reporting.figures.slide_map import SlideMap
from pathotyper.stages.reporting.palette import MARK_COLOUR
from pathotyper.stages.reporting.wording.phrases import Named, slide_name, titled, whole


class Layer(NamedTuple):
    """An overlay. The page has a switch for each, and the PDF draws those that are `on`."""

    id: str
    name: str
    on: bool
    colour: str | None = None


class MapSection(NamedTuple):
    title: str
    note: str | None
    picture: SlideMap
    layers: list[Layer]
    tissue_key: list[Named]


class CloseupSection(NamedTuple):
    title: str
    layers: list[Layer]
    pictures: Sequence[Closeup]
    positions: list[str]


class GallerySection(NamedTuple):
    title: str
    note: str
    description: str
    """Of each picture, for a reader who cannot see it."""
    pictures: Sequence[Portrait]
    captions: list[str]
    colour: str
    """Of the ring that marks each cell."""


def word_map(
    report: Report,
    picture: SlideMap,
    cell_colours: Mapping[str, str],
    tissue_colours: Mapping[str, str],
    layers_on: Collection[str],
    marks_name: str,
) -> MapSection:
    layers = [
        layer._replace(on=name in layers_on)
        for name, layer in zip(cell_colours, _cell_layers(cell_colours), strict=True)
        if name in picture.cell_pngs
    ]
    if picture.mark_path:
        layers.append(Layer("marks", marks_name, True, MARK_COLOUR))
    if picture.fragment_path:
        layers.append(Layer("fragments", "Fragments", True))
    key = []
    if any((areas := report.provenance.slides[picture.slide].areas_mm2).values()):
        layers.append(
            Layer("tissue", "Tissue classes", "tissue" in layers_on or not picture.fragment_path)
        )
        key = [Named(titled(n), colour) for n, colour in tissue_colours.items() if areas.get(n)]
    note = None if picture.fragment_path else "No fragment was analysed here."
    return MapSection(_where(report, picture), note, picture, layers, key)


def word_closeups(
    report: Report, closeups: Sequence[Closeup], cell_colours: Mapping[str, str]
) -> CloseupSection:
    slides, positions = report.provenance.slides, []
    several_scenes = sum(len(slide.scenes) for slide in slides) > 1
    for closeup in closeups:
        pixel_um = slides[closeup.slide].scenes[closeup.scene].pixel_size_um
        x, y = (whole(um / side) for um, side in zip(closeup.centre_um, pixel_um, strict=True))
        scene = f"{_where(report, closeup)}: " if several_scenes else ""
        positions.append(f"{scene}x {x}, y {y} px")
    return CloseupSection("Close-ups", _cell_layers(cell_colours), closeups, positions)


def _cell_layers(colours: Mapping[str, str]) -> list[Layer]:
    """Their ids are numbered, since a bundle may give a type any name."""
    return [
        Layer(f"type-{index}", titled(name), True, colour)
        for index, (name, colour) in enumerate(colours.items())
    ]


def _where(report: Report, picture: SlideMap | Closeup) -> str:
    scenes = report.provenance.slides[picture.slide].scenes
    scene = f", scene {picture.scene + 1}" if len(scenes) > 1 else ""
    return slide_name(report, picture.slide) + scene
