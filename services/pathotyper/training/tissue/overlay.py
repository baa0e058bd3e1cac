"""A picture of one slide's annotated blocks, beside the classes that were drawn and called."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from pathotyper.core.arrays import Bytes
from pathotyper.geometry import Box
from pathotyper.models.bundles import TissueManifest
from pathotyper.stages.reporting.palette import rgb, tissue_colours
from pathotyper.training.tissue.scoring import AnnotatedBlock

_PANEL_PX = 1200
_LINE_PX = 28
_OPACITY = 0.6
_BACKGROUND = "#d8d8d8"


class Overlay:
    def __init__(self, scene: Box, manifest: TissueManifest, methods: Sequence[str]) -> None:
        self._titles = ["slide", "annotated", *methods]
        self._scale = min(0.5, _PANEL_PX / max(scene.width, scene.height))
        self._scene = self._scaled(scene)
        shape = (len(self._titles), self._scene.height, self._scene.width, 3)
        self._panels = np.full(shape, 255, np.uint8)
        colours = tissue_colours(manifest)
        self._colours = {name: colours.get(name, _BACKGROUND) for name in manifest.classes}

    def add(self, block: AnnotatedBlock, calls: list[Bytes]) -> None:
        box = self._scaled(block.core)
        shown, size = box.clipped_to(self._scene), (box.width, box.height)
        if not shown.area:
            return
        pixels = cv2.resize(block.view.mirrored(block.core), size, interpolation=cv2.INTER_AREA)
        palette = np.array([rgb(colour) for colour in self._colours.values()])
        pictures = [pixels]
        for classes in (block.truth, *calls):
            codes = np.asarray(cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST), np.uint8)
            tinted = _OPACITY * palette.take(codes, axis=0, mode="clip") + (1 - _OPACITY) * pixels
            pictures.append(np.where(codes[..., None] < len(palette), tinted, pixels))
        for panel, picture in zip(self._panels, pictures, strict=True):
            panel[shown.slices_in(self._scene)] = picture[shown.slices_in(box)]

    def save(self, path: Path) -> None:
        step = max(self._scene.width + 8, 100)
        height = max(self._scene.height, _LINE_PX * len(self._colours)) + _LINE_PX
        legend_left = step * len(self._panels)
        page = Image.new("RGB", (legend_left + 220, height), "white")
        pen = ImageDraw.Draw(page)
        for number, (title, panel) in enumerate(zip(self._titles, self._panels, strict=True)):
            page.paste(Image.fromarray(panel), (number * step, _LINE_PX))
            pen.text((number * step, 4), title, "black", font_size=16)
        for line, (name, colour) in enumerate(self._colours.items(), start=1):
            pen.rectangle(
                (legend_left, line * _LINE_PX, legend_left + 18, line * _LINE_PX + 18), colour
            )
            pen.text((legend_left + 26, line * _LINE_PX), name, "black", font_size=16)
        page.save(path)

    def _scaled(self, box: Box) -> Box:
        return Box(*(round(edge * self._scale) for edge in box))
