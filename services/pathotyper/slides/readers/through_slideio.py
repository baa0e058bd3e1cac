"""Olympus VSI and Zeiss CZI, through SlideIO."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.files import slide_files
from pathotyper.slides.formats import Format
from pathotyper.slides.pixel_size import stated_size
from pathotyper.slides.scan import Scan, StoredLevel

_TILE_PX = 1024
_MAX_CHANNELS = 6


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    try:
        import slideio
    except ImportError:
        raise SlideRejected(
            f"{kind} needs the slideio package, which is not installed. Export to OME-TIFF."
        ) from None
    # Without the folder, SlideIO would offer the file's own preview as the scan.
    if kind == "VSI" and len(slide_files(file)) == 1:
        raise SlideRejected("A VSI file needs its folder beside it: _NAME_ for NAME.vsi.")
    slideio.set_log_level("FATAL")
    slide = resources.enter_context(slideio.open_slide(str(file), kind))
    scenes = [resources.enter_context(slide.get_scene(i)) for i in range(slide.num_scenes)]
    return kind, [_scan(scene) for scene in scenes]


def _scan(scene: Any) -> Scan:
    channels = list(range(min(scene.num_channels, _MAX_CHANNELS)))
    is_rgb = len(channels) == 3
    sizes = [scene.get_zoom_level_info(index).size for index in range(scene.num_zoom_levels)]
    levels = [
        StoredLevel(s.width, s.height, _TILE_PX, _TILE_PX, partial(_decode, scene, i, channels))
        for i, s in enumerate(sizes)
    ]
    colours = Colours("RGB" if is_rgb else "channels")
    return Scan(levels, colours, stated_size(*scene.resolution, "m"), name=scene.name)


def _decode(scene: Any, level: int, channels: list[int], tile: Box) -> Samples:
    focus = scene.num_z_slices // 2
    rectangle = (tile.left, tile.top, tile.width, tile.height)
    return np.asarray(
        scene.read_block_from_level(
            level, rectangle, channel_indices=channels, slices=(focus, focus + 1)
        )
    )
