"""Tiles and close-ups of a slide, as JPEG. A decoder may crash, so these run outside the API.

Both are cut from the scene at its full resolution, made square: the finer side of a level-0 pixel.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2

from pathotyper.arrays import Rgb
from pathotyper.errors import ObjectMissing
from pathotyper.geometry import Box
from pathotyper.slides import Scene, Slide, open_slide
from pathotyper.tiling.composite import read_composite
from pathotyper.workspace import Channel

TILE_PX = 512
_OPEN_SLIDES = 4
_IDLE_SECONDS = 20
# Halving the resolution of colour would blur the rims of nuclei.
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 85),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def read_tile(
    file: Path,
    mpp: float | None,
    channels: Sequence[Channel],
    scene_index: int,
    halvings: int,
    column: int,
    row: int,
) -> bytes:
    """One square of the scene, reduced `halvings` times. It is blank beyond the scene's edge."""
    with _shelf.scene(file, mpp, scene_index) as scene:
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
    """The square that is centred on a point, given in level-0 pixels."""
    with _shelf.scene(file, mpp, scene_index) as scene:
        x_um, y_um = scene.extent.pixel_size
        closeup_mpp = min(x_um, y_um)
        side_px = max(1, round(side_um / closeup_mpp))
        left, top = (round(um / closeup_mpp - side_px / 2) for um in (x * x_um, y * y_um))
        return _jpeg(_read(scene, channels, _square(left, top, side_px), closeup_mpp))


def _read(scene: Scene, channels: Sequence[Channel], box: Box, mpp: float) -> Rgb:
    return (read_composite(scene, channels, box, mpp) if channels else scene.read(box, mpp)).pixels


def _square(left: int, top: int, side_px: int) -> Box:
    return Box(left, top, left + side_px, top + side_px)


def _jpeg(pixels: Rgb) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()


class _Shelf:
    """The slides read last. Each is closed once idle, since its biopsy may have been deleted."""

    def __init__(self) -> None:
        self._open: dict[Path, tuple[Slide, threading.Timer]] = {}
        self._lock = threading.RLock()

    @contextmanager
    def scene(self, file: Path, mpp: float | None, index: int) -> Iterator[Scene]:
        with self._lock:
            slide = self._take(file) or open_slide(file, mpp)
            timer = threading.Timer(_IDLE_SECONDS, self._close, [file])
            timer.daemon = True
            timer.start()
            self._open[file] = slide, timer
            if len(self._open) > _OPEN_SLIDES:
                self._close(next(iter(self._open)))
            if index >= len(slide.scenes):
                raise ObjectMissing("The slide has no such scene.")
            yield slide.scenes[index]

    def _take(self, file: Path) -> Slide | None:
        if file not in self._open:
            return None
        slide, timer = self._open.pop(file)
        timer.cancel()
        return slide

    def _close(self, file: Path) -> None:
        with self._lock:
            if slide := self._take(file):
                slide.close()


_shelf = _Shelf()
