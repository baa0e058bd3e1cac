"""An outlined image as the network will see it in an analysis."""

from collections.abc import Callable, Sequence

from pathotyper.arrays import Bytes
from pathotyper.errors import InputRejected
from pathotyper.geometry import Box
from pathotyper.slides import Scene
from pathotyper.training.outlines.listing import OutlinedImage


def network_pixels(
    image: OutlinedImage, scene: Scene, mpp: float, channels: Sequence[str]
) -> Callable[[Box], Bytes]:
    """A reader of boxes of the scene at `mpp`."""
    if not scene.brightfield:
        raise InputRejected(f"{image.path} is not a colour image, which this assay needs.")
    return lambda box: scene.read(box, mpp).pixels
