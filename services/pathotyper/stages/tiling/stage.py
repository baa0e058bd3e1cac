"""The `survey` and `cut` steps."""

import os
import threading
from pkgutil import resolve_name

import cv2
import numpy as np

from pathotyper.analysis import BlockPixels, Overview, Preview, Task, Workspace
from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box
from pathotyper.slides import SlideFile, open_slide
from pathotyper.stages.tiling.lamp import brightened
from pathotyper.stages.tiling.survey import check_slide

_JPEG_QUALITY = 85


def survey(task: Task, workspace: Workspace) -> None:
    analysis, slide = workspace.analysis, _last_slide.get(task, workspace)
    assay, given = analysis.assay, analysis.slides[task.slide]
    check_slide(slide, given, assay.resolution)
    found, overviews = resolve_name(assay.image_kind.survey)(slide, given, analysis)
    workspace.save(Overview(jpegs=tuple(map(_jpeg, overviews))), task.slide)
    workspace.save(found, task.slide)


def cut(task: Task, workspace: Workspace) -> None:
    """Read the whole run at once, so that the halos between its blocks are decoded only once."""
    boxes = [workspace.frame(task.slide, block).padded for block in task.blocks]
    run = Box.around(boxes)
    scene = _last_slide.get(task, workspace).scenes[task.blocks[0].scene]
    channels, mpp = workspace.survey(task.slide).channels, workspace.analysis.grid.mpp
    names = tuple(channel.marker for channel in channels) or workspace.analysis.assay.channels
    kind = workspace.analysis.assay.image_kind
    region = resolve_name(kind.read)(scene, channels, run, mpp)
    gain = workspace.survey(task.slide).scenes[task.blocks[0].scene].lamp_gain
    for block, box in zip(task.blocks, boxes, strict=True):
        pixels = brightened(region.pixels[box.slices_in(run)], gain)
        lost = [part for whole in region.unreadable if (part := whole.clipped_to(box)).area]
        unreadable = np.array(lost, np.int64).reshape(-1, 4)
        workspace.save(BlockPixels(names, pixels, unreadable), task.slide, block)
        shown = resolve_name(kind.show)(pixels, channels)
        workspace.save(Preview(jpeg=_jpeg(shown)), task.slide, block)


def _jpeg(image: Rgb) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


class _LastSlide(threading.local):
    """Each thread keeps one slide open, since opening a PNG or JPEG decodes all of it."""

    _key: object = None
    _slide: SlideFile | None = None

    def get(self, task: Task, workspace: Workspace) -> SlideFile:
        path, given = workspace.slide_paths[task.slide], workspace.analysis.slides[task.slide]
        # A forked process would share the file's position with its parent.
        key = (os.getpid(), path.resolve(), given.sha256, given.mpp)
        if self._slide is not None and key != self._key:
            self._slide.close()
            self._slide = None
        if self._slide is None:
            self._slide, self._key = open_slide(path, given.mpp), key
        return self._slide


_last_slide = _LastSlide()
