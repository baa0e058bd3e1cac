"""The two recipes."""

from collections.abc import Callable
from typing import NamedTuple

from torch import nn

from pathotyper.models.bundles import Credit, Windowing
from pathotyper.training.networks.loop import Schedule
from pathotyper.training.tissue.networks import SmallNetwork, StudyNetwork


class Preset(NamedTuple):
    description: str
    network: Callable[[int, bool], nn.Module]
    """Of so many classes, and whether its encoder starts from ImageNet's weights."""
    encoder: Credit
    mpp: float
    windowing: Windowing
    schedule: Schedule
    batch_by_device: dict[str, int]
    tiles: int
    """About the most that are cut from all the slides. Each has four times a patch's area."""


PRESETS = {
    "small": Preset(
        "three stages of ResNet-18 under a light decoder",
        SmallNetwork,
        Credit(name="ImageNet weights", source="timm/resnet18.a1_in1k", licence="Apache-2.0"),
        mpp=0.7,
        windowing=Windowing(stride_px=16, output_px=4, context_px=96, patch_px=128, settling_px=32),
        schedule=Schedule(500, learning_rate=4e-3, pretrained_rate=0.15),
        batch_by_device={"cpu": 8, "cuda": 32},
        tiles=2_000,
    ),
    "study": Preset(
        "UNet++ on EfficientNet-B5",
        StudyNetwork,
        Credit(
            name="ImageNet weights", source="smp-hub/efficientnet-b5.imagenet", licence="its own"
        ),
        mpp=0.7,
        windowing=Windowing(stride_px=32, output_px=1, context_px=96, patch_px=512),
        schedule=Schedule(20_000, learning_rate=1e-3, pretrained_rate=0.3),
        batch_by_device={"cpu": 1, "cuda": 8},
        tiles=8_000,
    ),
}
