"""The `label` and `merge` steps."""

from pathotyper.geometry import UM2_PER_MM2
from pathotyper.segmentation.classes import load_labeller
from pathotyper.segmentation.labels import label_block
from pathotyper.segmentation.scene_map import map_scene
from pathotyper.segmentation.whole import AllTissue, whole_window
from pathotyper.workspace import (
    BlockPixels,
    Fragment,
    Task,
    TissueLabels,
    TissueMap,
    TissueRegion,
    Workspace,
)


def label(task: Task, workspace: Workspace) -> None:
    models, vote = workspace.models, workspace.analysis.settings.vote
    frame = workspace.frame(task.slide, task.block)
    extent = workspace.survey(task.slide).scenes[task.block.scene].extent
    labels = label_block(
        workspace.load(BlockPixels, task.slide, task.block),
        frame,
        extent.box_at(frame.mpp),
        workspace.analysis.slides[task.slide].region_um(extent),
        load_labeller(models, workspace.device, vote)
        if "tissue" in models.by_kind
        else AllTissue(workspace.tissues),
    )
    workspace.save(labels, task.slide, task.block)


def merge(task: Task, workspace: Workspace) -> None:
    slide, manifest = task.slide, workspace.tissues
    areas_mm2 = {name: 0.0 for name in manifest.classes if name != manifest.background}
    unreadable_mm2 = 0.0
    fragments: list[Fragment] = []
    regions: list[TissueRegion] = []
    for number, scene in enumerate(workspace.survey(slide).scenes):
        mapped = map_scene(
            {block: workspace.frame(slide, block) for block in scene.blocks},
            lambda block: workspace.load(TissueLabels, slide, block).classes,
            workspace.analysis.slides[slide].window_um(scene.extent),
            manifest,
        )
        if scene.blocks and "tissue" not in workspace.models.by_kind:
            mapped = whole_window(mapped, workspace.analysis.slides[slide].window_um(scene.extent))
        unreadable_mm2 += mapped.unreadable.area / UM2_PER_MM2
        for name, outline in mapped.by_class.items():
            areas_mm2[name] += outline.area / UM2_PER_MM2
            if not outline.is_empty:
                regions.append(TissueRegion(scene=number, tissue=name, outline_wkb=outline.wkb))
        for outline in mapped.fragments:
            fragment = Fragment(
                number=len(fragments) + 1,
                scene=number,
                area_mm2=outline.area / UM2_PER_MM2,
                outline_wkb=outline.wkb,
            )
            fragments.append(fragment)
    tissue_map = TissueMap(
        areas_mm2=areas_mm2,
        unreadable_mm2=unreadable_mm2,
        fragments=tuple(fragments),
        regions=tuple(regions),
    )
    workspace.save(tissue_map, slide)
