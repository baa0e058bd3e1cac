"""A scene's pixels, from the overview and the block previews that outlast an analysis."""

import functools

import cv2
import numpy as np

from pathotyper.analysis import Overview, Preview, Workspace
from pathotyper.core.arrays import Bytes
from pathotyper.geometry import Block, Box

_MOST_PREVIEWS = 200
"""A picture of more blocks than this is no finer than the overview to the eye."""

_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


class ScenePixels:
    """A scene's stored pixels.

    Boxes are in working pixels, and images are BGR, as OpenCV decodes and encodes them.
    """

    def __init__(self, workspace: Workspace, slide: int, scene: int) -> None:
        self.workspace, self.slide, self.scene = workspace, slide, scene
        self.mpp = workspace.analysis.grid.mpp
        survey = workspace.survey(slide).scenes[scene]
        self.box = survey.extent.box_at(self.mpp)
        self._frames = {block: workspace.frame(slide, block) for block in survey.blocks}
        self._last_preview: dict[tuple[Block, int], Bytes] = {}

    def blocks_in(self, box: Box) -> list[Block]:
        return [block for block, frame in self._frames.items() if frame.core.clipped_to(box).area]

    def around(self, block: Block, box: Box) -> Bytes:
        """Read a small box that is centred in a block's core, and so lies within its halo."""
        padded = self._frames[block].padded
        return self._preview(block, 1)[box.clipped_to(padded).slices_in(padded)]

    def read(self, box: Box, scale: float = 1.0) -> Bytes:
        """Read a box within the scene, at `scale` (at most 1) image pixels to a working pixel."""
        size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
        image = _cut(self._overview, self.box, box, size)
        blocks = self.blocks_in(box)
        if self._overview.shape[1] >= self.box.width * scale or len(blocks) > _MOST_PREVIEWS:
            return image
        reduction = max(factor for factor in _REDUCED if factor * scale <= 1)
        for block in blocks:
            core, padded, _ = self._frames[block]
            part = core.clipped_to(box)
            corners = (np.array(part) - box[:2] * 2) * scale
            left, top, right, bottom = corners.round().astype(int).tolist()
            if right > left and bottom > top:
                preview = self._preview(block, reduction)
                shape = right - left, bottom - top
                image[top:bottom, left:right] = _cut(preview, padded, part, shape)
        return image

    @functools.cached_property
    def _overview(self) -> Bytes:
        return _decode(self.workspace.load(Overview, self.slide).jpegs[self.scene], 1)

    def _preview(self, block: Block, reduction: int) -> Bytes:
        if (block, reduction) not in self._last_preview:
            jpeg = self.workspace.load(Preview, self.slide, block).jpeg
            self._last_preview = {(block, reduction): _decode(jpeg, reduction)}
        return self._last_preview[block, reduction]


def encode_jpeg(image: Bytes, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _decode(jpeg: bytes, reduction: int) -> Bytes:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), _REDUCED[reduction]))


def _cut(image: Bytes, covered: Box, part: Box, size: tuple[int, int]) -> Bytes:
    """`part` of an image that shows `covered`, at `size` (width, height)."""
    steps = np.array([image.shape[1] / covered.width, image.shape[0] / covered.height])
    zoom = steps * (part.width, part.height) / size
    # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
    shift = steps * np.subtract(part[:2], covered[:2]) + (zoom - 1) / 2
    matrix = np.array([[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    )
