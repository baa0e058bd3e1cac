"""Surveying and reading a slide for a fluorescence assay."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from pathotyper.analysis import Analysis, Channel, SceneSurvey, SlideInput, Survey
from pathotyper.core.arrays import Bools, Floats, Rgb
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, Grid
from pathotyper.models.assays import Panel
from pathotyper.models.bundles.channels import NUCLEAR, channel_ranges
from pathotyper.slides import Region, Scene, SlideFile
from pathotyper.stages.tiling.channels import coarse_mpp, coarse_view, find_channels
from pathotyper.stages.tiling.composite import channel_colours, read_composite
from pathotyper.stages.tiling.modality import is_lit, is_pale
from pathotyper.stages.tiling.survey import choose_blocks, survey_slide
from pathotyper.stages.tiling.view import view_scene

_WHOLE_PX = 2048**2
_PATCH_PX, _PATCHES = 192, 32
_LEAST_SIGN = 12
"""In 8-bit levels of the composite. A lone, dim nucleus lights its pixel of the view by more."""


def survey(slide: SlideFile, given: SlideInput, analysis: Analysis) -> tuple[Survey, list[Rgb]]:
    """Survey the slide. One that does not glow is surveyed only to say what it is instead."""
    if channels := survey_channels(slide.scenes, analysis.settings.panel, analysis.grid.mpp):
        return _survey_glowing(slide, given, analysis.grid, channels)
    found, overviews = survey_slide(slide, given, analysis.grid, analysis.assay)
    return _without_blocks(found), overviews


def read(scene: Scene, channels: Sequence[Channel], box: Box, mpp: float) -> Region:
    return scene.read_channels(box, mpp, [channel.index for channel in channels])


def survey_channels(
    scenes: Sequence[Scene], panel: Panel | None, mpp: float
) -> tuple[Channel, ...]:
    """Return each marker's channel and range in one slide, or nothing for a brightfield image."""
    if any(scene.brightfield and is_pale(_coarse_colours(scene)) for scene in scenes):
        return ()
    if len({scene.channels.names for scene in scenes}) > 1:
        raise SlideRejected("The slide's scenes have different channels. Export each alone.")
    indices = find_channels(scenes[0], panel)
    samples = []
    for scene in scenes:
        sample, nuclei = _sample(scene, indices, mpp, max(4, _PATCHES // len(scenes)))
        is_grey = len(scene.channels.names) == 1 and scene.channels.dtype == np.uint8
        if is_lit(nuclei, may_be_photograph=is_grey and not scene.fluorescent):
            return ()
        samples.append(sample)
    # Rows of one width, which keep the neighbouring pixels that noise is judged by.
    width = min(sample.shape[-2] for sample in samples)
    rows = [sample[..., :width, :].reshape(-1, width, len(indices)) for sample in samples]
    ranges = channel_ranges(np.concatenate(rows)).tolist()
    markers = panel.markers if panel else (NUCLEAR,)
    return tuple(
        Channel(marker=marker, index=index, dark=dark, bright=bright, colour=colour)
        for marker, index, (dark, bright), colour in zip(
            markers, indices, ranges, channel_colours(len(markers)), strict=True
        )
    )


def _survey_glowing(
    slide: SlideFile, given: SlideInput, grid: Grid, channels: tuple[Channel, ...]
) -> tuple[Survey, list[Rgb]]:
    """The survey, and a composite of each scene."""
    scenes, views = [], []
    for number, scene in enumerate(slide.scenes):
        view = view_scene(
            scene.extent, grid.mpp, partial(read_composite, scene, channels), _glowing
        )
        wanted = (cv2.dilate(view.signs, np.ones((3, 3), np.uint8)) > 0) | view.unreadable
        blocks = choose_blocks(number, wanted, scene.extent, grid, given.window_um(scene.extent))
        scenes.append(SceneSurvey(extent=scene.extent, blocks=blocks, placement=scene.placement))
        views.append(view)
    found = Survey(
        format=slide.format,
        mpp_source=slide.mpp_source,
        stain="fluorescence",
        scenes=tuple(scenes),
        channels=channels,
    )
    return found, [view.overview for view in views]


def _without_blocks(brightfield: Survey) -> Survey:
    """The survey of an image that does not glow, whatever its file says. No channel can be cut."""
    scenes = tuple(scene.model_copy(update={"blocks": ()}) for scene in brightfield.scenes)
    stain = "other" if brightfield.stain == "fluorescence" else brightfield.stain
    return brightfield.model_copy(update={"scenes": scenes, "stain": stain})


def _glowing(view: Rgb) -> Bools:
    return np.asarray(view.max(axis=2) >= _LEAST_SIGN)


def _coarse_colours(scene: Scene) -> Rgb:
    mpp = coarse_mpp(scene)
    return scene.read(scene.extent.box_at(mpp), mpp).pixels


def _sample(
    scene: Scene, indices: Sequence[int], mpp: float, patches: int
) -> tuple[Floats, Floats]:
    """A small scene, or patches of a large one's tissue; and the nuclear channel of all of it."""
    whole = scene.extent.box_at(mpp)
    if whole.area <= _WHOLE_PX:
        pixels = scene.read_channels(whole, mpp, indices).pixels.astype(np.float32)
        return pixels, pixels[..., 0]
    view, view_mpp = coarse_view(scene, indices[:1]), coarse_mpp(scene)
    low, high = np.percentile(view, [1, 99.9])
    lit = np.argwhere(view[..., 0] >= low + (high - low) / 5)[:, ::-1] * view_mpp / mpp
    side = min(_PATCH_PX, whole.width, whole.height)
    centres = lit[np.linspace(0, len(lit) - 1, patches).astype(int)]
    corners = np.clip(centres - side / 2, 0, np.subtract(whole[2:], side)).astype(int)
    boxes = (Box(x, y, x + side, y + side) for x, y in corners.tolist())
    sample = [scene.read_channels(box, mpp, indices).pixels for box in boxes]
    return np.array(sample, np.float32), view[..., 0]
