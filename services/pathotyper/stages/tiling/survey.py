"""The first look at a slide: whether it can be analysed, where, and what it is stained with."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import SceneSurvey, SlideInput, Survey
from pathotyper.core.arrays import Bools, Rgb
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Block, Box, Extent, Grid
from pathotyper.models.assays import Assay, Resolution
from pathotyper.slides import Scene, SlideFile, resample
from pathotyper.stages.tiling.lamp import lamp_gain
from pathotyper.stages.tiling.modality import glows, is_grey_section
from pathotyper.stages.tiling.pyramid import check_pyramid
from pathotyper.stages.tiling.signs import CELL_UM, VIEW_MPP, find_signs, may_hold_tissue
from pathotyper.stages.tiling.stain import PATCH_MPP, slide_stain
from pathotyper.stages.tiling.swapping import is_swapped
from pathotyper.stages.tiling.view import CoarseView, cells_under, view_scene

_T = TypeVar("_T")

_PATCH_CELLS = 4
_MAX_PATCHES = 256


def survey_slide(
    slide: SlideFile, given: SlideInput, grid: Grid, assay: Assay
) -> tuple[Survey, list[Rgb]]:
    """Return a slide's survey and an overview of each scene, or raise `SlideRejected`."""
    scenes, overviews, spots = [], [], []
    any_bright = any_grey = any_readable = False
    for number, scene in enumerate(slide.scenes):
        view = view_scene(scene.extent, grid.mpp, scene.read, find_signs)
        overviews.append(view.overview)
        any_readable |= not view.unreadable.all()
        wanted = np.zeros_like(view.unreadable)
        grey = "grey" in assay.stains and not scene.fluorescent and is_grey_section(view.overview)
        any_grey |= grey and bool(view.signs.any())
        if grey or (scene.brightfield and not glows(view.overview)):
            any_bright = True
            wanted = _within(
                given.region_um(scene.extent), may_hold_tissue(view.signs) | view.unreadable
            )
        blocks = choose_blocks(number, wanted, scene.extent, grid, given.window_um(scene.extent))
        gain = lamp_gain(view.overview) if blocks and assay.stain == "H&E" else 1
        scenes.append(
            SceneSurvey(
                extent=scene.extent, blocks=blocks, placement=scene.placement, lamp_gain=gain
            )
        )
        spots += [(scene, box) for box in _patch_boxes(view, wanted, scene.extent, PATCH_MPP)]
        check_pyramid(
            scene, view.mpp, _scattered(_patch_boxes(view, wanted, scene.extent, VIEW_MPP))
        )

    # What cannot be decoded is read as pure white.
    if not any_readable and all(patch.min() == 255 for patch in _patches(spots, grid.mpp)):
        raise SlideRejected("No part of the scan can be decoded. Copy or export it again.")
    stain = slide_stain(_patches(spots, grid.mpp), assay.stain) if any_bright else "fluorescence"
    # A reduced level may have lost too much colour to tell.
    if stain == "H&E" and is_swapped(_reduced(*spot, grid.mpp) for spot in _scattered(spots)):
        stain = "swapped H&E"
    stain = "grey" if any_grey and stain in ("other", "none") else stain
    survey = Survey(
        format=slide.format, mpp_source=slide.mpp_source, stain=stain, scenes=tuple(scenes)
    )
    return survey, overviews


def choose_blocks(
    scene: int, wanted: Bools, extent: Extent, grid: Grid, window_um: BaseGeometry
) -> tuple[Block, ...]:
    """Return the blocks that touch a wanted cell and share some area with the window."""
    shapely.prepare(window_um)
    chosen = []
    for row, column in np.ndindex(grid.shape(extent)):
        block = Block(scene, row, column)
        core = grid.frame(block, extent).core
        if wanted[cells_under(core, grid.mpp)].any():
            core_um = shapely.box(*np.multiply(core, grid.mpp).tolist())
            if window_um.intersects(core_um) and not window_um.touches(core_um):
                chosen.append(block)
    return tuple(chosen)


def check_slide(slide: SlideFile, given: SlideInput, resolution: Resolution) -> None:
    mpp = max(max(scene.extent.pixel_size) for scene in slide.scenes)
    if not resolution.is_readable(mpp):
        raise SlideRejected(
            f"The slide is too coarse to show nuclei: {mpp:.4g} µm/px, where "
            f"{resolution.coarsest_mpp:g} is the limit. Use the scan at 20x or 40x, or correct the "
            "pixel size with --mpp."
        )
    given.check_region([scene.extent for scene in slide.scenes])


def _within(region_um: BaseGeometry | None, cells: Bools) -> Bools:
    """Those of `cells` that the region touches."""
    if region_um is None:
        return cells
    top, left = np.argwhere(cells).T * CELL_UM
    shapely.prepare(region_um)
    within = cells.copy()
    within[cells] = shapely.intersects(
        region_um, shapely.box(left, top, left + CELL_UM, top + CELL_UM)
    )
    return within


def _patch_boxes(view: CoarseView, wanted: Bools, extent: Extent, mpp: float) -> list[Box]:
    """Squares, in pixels of `mpp`, that hold some of the specimen."""
    side = round(_PATCH_CELLS * CELL_UM / mpp)
    cells = np.argwhere(wanted & ((view.signs > 0) | view.unreadable))
    corners = np.unique(cells // _PATCH_CELLS, axis=0) * side
    scene = extent.box_at(mpp)
    return [Box(x, y, x + side, y + side).clipped_to(scene) for y, x in corners.tolist()]


def _scattered(places: Sequence[_T]) -> list[_T]:
    """Return some of the places, in a fixed order that is scattered over the slide."""
    return [places[i] for i in np.random.default_rng(0).permutation(len(places))[:_MAX_PATCHES]]


def _patches(spots: Sequence[tuple[Scene, Box]], working_mpp: float) -> Iterator[Rgb]:
    for scene, box in _scattered(spots):
        pixels, unreadable = scene.read(box, PATCH_MPP)
        # The damage may be confined to one level of the pyramid.
        yield _reduced(scene, box, working_mpp) if unreadable else pixels


def _reduced(scene: Scene, box: Box, working_mpp: float) -> Rgb:
    """Return a patch that is made from the working pixels, and not from a coarser level."""
    finer = Box(*(round(edge * PATCH_MPP / working_mpp) for edge in box))
    return resample(scene.read(finer, working_mpp).pixels, working_mpp, PATCH_MPP)
