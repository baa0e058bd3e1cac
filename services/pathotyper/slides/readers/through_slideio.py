"""Olympus VSI and Zeiss CZI, through SlideIO."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.files import slide_files
from pathotyper.slides.formats import Format
from pathotyper.slides.pixel_size import stated_size
from pathotyper.slides.scan import MAX_CHANNELS, Channels, Scan, StoredLevel

_TILE_PX = (512, 2560)
"""The least and the greatest side that is read at once."""
_RGB, _BGR = [0, 1, 2], [2, 1, 0]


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
    slide = resources.enter_context(slideio.open_slide(os.fsencode(file), kind))
    scenes = [resources.enter_context(slide.get_scene(i)) for i in range(slide.num_scenes)]
    if kind == "VSI":
        return kind, [_scan(scene, _olympus_colours(scene)) for scene in scenes]
    orders = [_zeiss_colours(scene) for scene in scenes]
    if any(orders) and any(scene.compression.name == "Unknown" for scene in scenes):
        # Recent scanners use Zstandard, which of the two libraries only OpenSlide decodes.
        from pathotyper.slides.readers.through_openslide import read_scan

        return kind, [read_scan(file, resources)]
    return kind, [_scan(scene, order) for scene, order in zip(scenes, orders, strict=True)]


def _olympus_colours(scene: Any) -> list[int] | None:
    """Which channels are red, green and blue, if any are. SlideIO gives them as they are stored."""
    if scene.num_channels != 3:
        return None
    named_apart = len({scene.get_channel_name(index) for index in _RGB} - {""}) == 3
    if named_apart and scene.get_channel_data_type(0) != np.uint8:
        return None
    if scene.compression.name == "Uncompressed" and not named_apart:
        # SlideIO takes such tiles for grey.
        raise SlideRejected("Uncompressed colour VSI is not supported. Export it to OME-TIFF.")
    return _RGB


def _zeiss_colours(scene: Any) -> list[int] | None:
    # SlideIO names the parts of one colour channel NAME:1, NAME:2 and NAME:3.
    names = [scene.get_channel_name(index) for index in range(scene.num_channels)]
    if names != [f"{names[0][:-2]}:{part}" for part in (1, 2, 3)]:
        return None
    # CZI stores blue first, but JPEG XR has no such layout for 16 bits.
    deep = scene.get_channel_data_type(0) != np.uint8
    return _RGB if deep and scene.compression.name == "JpegXR" else _BGR


def _scan(scene: Any, rgb: list[int] | None) -> Scan:
    channels = rgb or list(range(min(scene.num_channels, MAX_CHANNELS)))
    # SlideIO fills what was not scanned with white in 8-bit scenes, but with black in deeper ones.
    black_gaps = rgb is not None and scene.get_channel_data_type(0) == np.uint16
    levels = _levels(scene, partial(_decode, scene, channels, black_gaps))
    colours = Colours(
        "RGB" if rgb else "channels",
        alpha="straight" if black_gaps else None,
        icc_profile=scene.get_color_profile(),
    )
    x_m, y_m = scene.resolution
    return Scan(
        levels,
        colours,
        stated_size(x_m, y_m, "m"),
        name=scene.name,
        channels=None if rgb else _channels(scene),
    )


def _channels(scene: Any) -> Channels:
    return Channels(
        tuple(scene.get_channel_name(index) for index in range(scene.num_channels)),
        np.dtype(scene.get_channel_data_type(0)),
        lambda indices: _levels(scene, partial(_project, scene, indices)),
    )


def _levels(scene: Any, decode: Callable[[int, Box], Samples]) -> list[StoredLevel]:
    levels = []
    for index in range(scene.num_zoom_levels):
        level = scene.get_zoom_level_info(index)
        # SlideIO decodes every stored tile that a read touches, whole, and keeps none.
        width, height = np.clip([level.tile_size.width, level.tile_size.height], *_TILE_PX).tolist()
        size = level.size
        levels.append(StoredLevel(size.width, size.height, width, height, partial(decode, index)))
    return levels


def _project(scene: Any, channels: Sequence[int], level: int, tile: Box) -> Samples:
    planes = (_plane(scene, list(channels), z, level, tile) for z in range(scene.num_z_slices))
    return reduce(np.maximum, planes)


def _decode(scene: Any, channels: list[int], black_gaps: bool, level: int, tile: Box) -> Samples:
    samples = _plane(scene, channels, scene.num_z_slices // 2, level, tile)
    if black_gaps:
        return np.dstack([samples, samples.any(axis=2) * np.uint16(2**16 - 1)])
    return samples


def _plane(scene: Any, channels: list[int], focus: int, level: int, tile: Box) -> Samples:
    rectangle = (tile.left, tile.top, tile.width, tile.height)
    samples: Samples = scene.read_block_from_level(
        level, rectangle, channel_indices=channels, slices=(focus, focus + 1)
    )
    return samples
