"""The slides and images that `analysis` times. Each is built on first use, and kept."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from benchmarks.fields import FIELD_MPP, FIELD_PX, lymphocyte_sheet, solid_fields
from benchmarks.slide import GAP_UM, build_slide, lay_fragments

USUAL_MM2 = 6
"""Of tissue, which holds about 50,000 cells."""
WIDE_GAP_UM = 5700
"""Between fragments, which makes the usual slide 100,000 px wide."""
SHEET_PER_MM2 = 20_000
SMALL_IMAGES = 500
SMALL_PX = 512


class Inputs:
    def __init__(self, data: Path, folder: Path) -> None:
        self._data, self._folder = data, folder

    def slide(
        self,
        area_mm2: float = USUAL_MM2,
        mpp: float = FIELD_MPP,
        codec: str = "jpeg",
        gap_um: float = GAP_UM,
    ) -> Path:
        path = self._folder / f"{area_mm2}mm2-{mpp}-{codec}-{gap_um}.svs"
        if not path.exists():
            build_slide(path, self._fields, lay_fragments(area_mm2, gap_um), mpp, codec)
        return path

    def sheet(self) -> Path:
        path = self._folder / f"{USUAL_MM2}mm2-lymphocytes.svs"
        if not path.exists():
            field = lymphocyte_sheet(self._data, SHEET_PER_MM2)
            build_slide(path, [field], lay_fragments(USUAL_MM2))
        return path

    def small_images(self) -> Path:
        """A folder of crops, no two alike."""
        folder = self._folder / "small"
        if len(list(folder.glob("*.jpg"))) < SMALL_IMAGES:
            folder.mkdir(parents=True, exist_ok=True)
            corners = np.random.default_rng(0).integers(FIELD_PX - SMALL_PX, size=(SMALL_IMAGES, 2))
            for number, (top, left) in enumerate(corners):
                field = self._fields[number % len(self._fields)]
                crop = field[top : top + SMALL_PX, left : left + SMALL_PX, ::-1]
                cv2.imwrite(str(folder / f"{number:03}.jpg"), crop)
        return folder

    @cached_property
    def _fields(self) -> list[np.ndarray]:
        return solid_fields(self._data)
