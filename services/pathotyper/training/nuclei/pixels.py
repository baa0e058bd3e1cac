"""An outlined image as the network will see it in an analysis."""

from collections.abc import Callable

from pathotyper.core.arrays import Bytes
from pathotyper.errors import InputRejected
from pathotyper.geometry import Box
from pathotyper.slides import Scene
from pathotyper.stages.nuclei.stage import normalised
from pathotyper.stages.tiling.fluorescence import survey_channels
from pathotyper.training.nuclei.config import TrainingConfig


def network_pixels(scene: Scene, config: TrainingConfig) -> Callable[[Box], Bytes]:
    """Return a function that reads a box of the scene at the model's pixel size."""
    if not config.channels:
        if not scene.brightfield:
            raise InputRejected("It is not a colour image, which this assay needs.")
        return lambda box: scene.read(box, config.mpp).pixels
    channels = survey_channels([scene], config.panel, config.mpp)
    if not channels:
        raise InputRejected("It is not a fluorescence image, which this assay needs.")
    indices = [channel.index for channel in channels]
    return lambda box: normalised(
        scene.read_channels(box, config.mpp, indices).pixels, channels, config.channels
    )
