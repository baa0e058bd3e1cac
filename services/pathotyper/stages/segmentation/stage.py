"""The `label`, `merge` and `embed` steps."""

import cv2
import numpy as np

from pathotyper.analysis import (
    NO_HOST,
    BlockPixels,
    Preview,
    Task,
    TileEmbeddings,
    TissueLabels,
    TissueMap,
    TissueRegion,
    Workspace,
)
from pathotyper.geometry import UM2_PER_MM2, Extent
from pathotyper.models.bundles.network import load_network
from pathotyper.stages.segmentation.classes import SegmentsTissue, load_segmenter
from pathotyper.stages.segmentation.fragments import Pieces, absorb_crumbs, number_fragments
from pathotyper.stages.segmentation.labels import label_block
from pathotyper.stages.segmentation.scene_map import map_scene
from pathotyper.stages.segmentation.tiles import embed_tiles, is_blank, owned_tiles
from pathotyper.stages.segmentation.whole import AllTissue, whole_window


def label(task: Task, workspace: Workspace) -> None:
    stain = workspace.survey(task.slide).stain
    is_grey = stain == "grey"
    frame = workspace.frame(task.slide, task.block)
    extent = workspace.extent(task.slide, task.block.scene)
    labels = label_block(
        workspace.load(BlockPixels, task.slide, task.block),
        frame,
        extent.box_at(frame.mpp),
        workspace.analysis.slides[task.slide].region_um(extent),
        _segmenter(workspace, is_grey),
        _min_focus(workspace, stain, extent),
    )
    if is_grey:  # A nucleus model needs colour.
        labels.hosts[:] = NO_HOST
    workspace.save(labels, task.slide, task.block)


def merge(task: Task, workspace: Workspace) -> None:
    slide, manifest = task.slide, workspace.tissues
    areas_mm2 = {name: 0.0 for name in manifest.classes if name != manifest.background}
    unreadable_mm2 = 0.0
    given, is_biopsy = workspace.analysis.slides[slide], workspace.analysis.assay.gives_pathotype
    pieces: list[Pieces] = []
    regions: list[TissueRegion] = []
    for number, scene in enumerate(workspace.survey(slide).scenes):
        window_um = given.window_um(scene.extent)
        mapped = map_scene(
            {block: workspace.frame(slide, block) for block in scene.blocks},
            lambda block: workspace.load(TissueLabels, slide, block).classes,
            window_um,
            manifest,
            lobules_only=is_biopsy,
        )
        if scene.blocks and "tissue" not in workspace.models.by_kind:
            mapped = whole_window(mapped, window_um)
        unreadable_mm2 += mapped.unreadable.area / UM2_PER_MM2
        for name, outline in mapped.by_class.items():
            areas_mm2[name] += outline.area / UM2_PER_MM2
            if not outline.is_empty:
                regions.append(TissueRegion(scene=number, tissue=name, outline_wkb=outline.wkb))
        pieces.append(mapped.fragments)
    if is_biopsy:
        pieces = absorb_crumbs(pieces, given.excluded)
    tissue_map = TissueMap(
        areas_mm2=areas_mm2,
        unreadable_mm2=unreadable_mm2,
        fragments=number_fragments(pieces, given.numbered),
        regions=tuple(regions),
    )
    workspace.save(tissue_map, slide)


def embed(task: Task, workspace: Workspace) -> None:
    """Embed the tiles that a block owns.

    It reads the preview, which outlasts the pixels and holds a grey plane of its own.
    """
    slide, block, bundle = task.slide, task.block, workspace.models.by_kind["embedding"]
    frame = workspace.frame(slide, block)
    extent = workspace.extent(slide, block.scene)
    jpeg = np.frombuffer(workspace.load(Preview, slide, block).jpeg, np.uint8)
    grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    tiles = {
        box: tile
        for box in owned_tiles(frame.core, extent.box_at(frame.mpp), bundle.manifest.tile_px)
        if not is_blank(tile := grey[box.slices_in(frame.padded)])
    }
    vectors = embed_tiles(load_network(bundle, workspace.device), tiles.values())
    boxes = np.array(list(tiles), np.int64).reshape(-1, 4)
    workspace.save(TileEmbeddings(boxes, np.array(vectors, np.float32)), slide, block)


def _min_focus(workspace: Workspace, stain: str, extent: Extent) -> float:
    """None is asked of a scan that is too coarse, or of another stain: its own gate says so."""
    assay = workspace.analysis.assay
    is_fine = assay.resolution.is_evaluable(*extent.pixel_size)
    is_wanted = is_fine and assay.reads_stain(stain, has_cells=False)
    return assay.gates.min_focus if is_wanted and "tissue" in workspace.models.by_kind else 0


def _segmenter(workspace: Workspace, is_grey: bool) -> SegmentsTissue:
    if "tissue" not in workspace.models.by_kind:
        return AllTissue(workspace.tissues)
    general = load_segmenter(workspace.models, workspace.device, workspace.analysis.settings.vote)
    if rules := workspace.tissue_rules:
        by_rules: SegmentsTissue = rules.segmenter(workspace.tissues, None if is_grey else general)
        return by_rules
    return general
