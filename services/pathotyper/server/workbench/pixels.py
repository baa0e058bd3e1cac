"""Tiles and close-ups of a slide, as JPEG. A decoder may crash, so these run outside the API.

Both are cut from the scene at its full resolution, made square: the finer side of a level-0 pixel.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import imagecodecs

from pathotyper.analysis import Channel
from pathotyper.core.arrays import Rgb
from pathotyper.errors import ObjectMissing
from pathotyper.geometry import Box
from pathotyper.slides import Scene, SlideFile, open_slide
from pathotyper.stages.tiling.composite import read_composite

TILE_PX = 512
_OPEN_SLIDES = 4
_IDLE_SECONDS = 20


def read_tile(
    file: Path,
    mpp: float | None,
    channels: Sequence[Channel],
    scene_index: int,
    halvings: int,
    column: int,
    row: int,
) -> bytes:
    """Return a JPEG of one square of the scene, reduced `halvings` times.

    It is blank beyond the scene's edge.
    """
    with _shelf().scene(file, mpp, scene_index) as scene:
        tile_mpp = min(scene.extent.pixel_size) * 2**halvings
        box = _square(column * TILE_PX, row * TILE_PX, TILE_PX)
        return _jpeg(_read(scene, channels, box, tile_mpp))


def read_closeup(
    file: Path,
    mpp: float | None,
    channels: Sequence[Channel],
    scene_index: int,
    x: float,
    y: float,
    side_um: float,
) -> bytes:
    """Return a JPEG of the square that is centred on a point, given in level-0 pixels."""
    with _shelf().scene(file, mpp, scene_index) as scene:
        x_um, y_um = scene.extent.pixel_size
        closeup_mpp = min(x_um, y_um)
        side_px = max(1, round(side_um / closeup_mpp))
        left, top = (round(um / closeup_mpp - side_px / 2) for um in (x * x_um, y * y_um))
        return _jpeg(_read(scene, channels, _square(left, top, side_px), closeup_mpp))


def _read(scene: Scene, channels: Sequence[Channel], box: Box, mpp: float) -> Rgb:
    if channels:
        return read_composite(scene, channels, box, mpp).pixels
    return scene.glance(box, mpp).pixels


def _square(left: int, top: int, side_px: int) -> Box:
    return Box(left, top, left + side_px, top + side_px)


def _jpeg(pixels: Rgb) -> bytes:
    # Halving the resolution of colour would blur the rims of nuclei.
    return bytes(imagecodecs.jpeg8_encode(pixels, level=85, subsampling="444"))


class _Shelf:
    """The slides read last. Each is closed once idle, since its biopsy may have been deleted."""

    def __init__(self) -> None:
        self._open: dict[Path, tuple[SlideFile, float]] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_closing_idle, daemon=True).start()

    @contextmanager
    def scene(self, file: Path, mpp: float | None, index: int) -> Iterator[Scene]:
        with self._lock:
            slide = self._open.pop(file)[0] if file in self._open else open_slide(file, mpp)
            self._open[file] = slide, time.monotonic()
            if len(self._open) > _OPEN_SLIDES:
                self._open.pop(next(iter(self._open)))[0].close()
            if index >= len(slide.scenes):
                raise ObjectMissing("The slide has no such scene.")
            yield slide.scenes[index]

    def _keep_closing_idle(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS)
            with self._lock:
                for file, (_, used) in list(self._open.items()):
                    if time.monotonic() - used > _IDLE_SECONDS:
                        self._open.pop(file)[0].close()


_shelf = cache(_Shelf)
