"""The nucleus networks. Both give the same maps."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pathotyper.training.networks.layers import Merge, Residual, convolution
from pathotyper.training.public.truth import FINE_TYPES

STRIDE_PX = 8
TYPE_STRIDE_PX = 4
OFFSET_UNIT_PX = 8.0
TEACHER_ENCODER = "convnext_tiny.fb_in22k"

_EMBEDDING = 32


class Prediction(NamedTuple):
    shapes: Tensor
    """For each pixel: foreground logit, centre heat logit, and x and y to the nucleus's centre
    in units of `OFFSET_UNIT_PX`."""
    types: Tensor
    """Logits of the types, at `TYPE_STRIDE_PX`."""
    embedding: Tensor
    """The layer from which `types` is read."""


class Decoder(nn.Module):
    """Features at strides 2, 4 and 8, to a `Prediction`."""

    def __init__(
        self, fine: int, middle: int, coarse: int, *, types: int, light: bool = False
    ) -> None:
        super().__init__()
        self.to_middle = Merge(coarse, middle)
        self.to_fine = Merge(middle, fine, light=light)
        self.shapes = nn.Sequential(nn.Conv2d(fine, 4 * 4, 1), nn.PixelShuffle(2))
        self.embedding = convolution(middle, _EMBEDDING)
        self.types = nn.Conv2d(_EMBEDDING, types, 1)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Prediction:
        middle = self.to_middle(coarse, middle)
        embedding = self.embedding(middle)
        return Prediction(self.shapes(self.to_fine(middle, fine)), self.types(embedding), embedding)


class Student(nn.Module):
    """The network that ships: plain convolutions, which run near a CPU's peak rate."""

    magnification = 1

    def __init__(self, channels: int, types: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(channels, 32, 4, 2), convolution(32, 32))
        self.middle = nn.Sequential(convolution(32, 64, 2, 2), Residual(64))
        self.coarse = nn.Sequential(convolution(64, 128, 2, 2), Residual(128))
        self.decoder = Decoder(32, 64, 128, types=types, light=True)

    def forward(self, images: Tensor) -> Prediction:
        fine = self.fine(images - 0.7)  # about the mean of tissue, so zero padding looks neutral
        middle = self.middle(fine)
        prediction: Prediction = self.decoder(fine, middle, self.coarse(middle))
        return prediction


class Teacher(nn.Module):
    """An ImageNet encoder that looks at 0.25 µm/px. It is far too slow to ship."""

    magnification = 2

    def __init__(self, *, pretrained: bool) -> None:
        import timm  # takes seconds, and only the teacher needs it

        super().__init__()
        self.pretrained = timm.create_model(
            TEACHER_ENCODER,
            pretrained=pretrained,
            features_only=True,
            out_indices=(0, 1, 2),
            drop_path_rate=0.2,
        )
        widths = ((96, 96), (192, 160), (384, 256))
        self.laterals = nn.ModuleList(convolution(*pair, 1) for pair in widths)
        self.decoder = Decoder(*(width for _, width in widths), types=len(FINE_TYPES))

    def forward(self, images: Tensor) -> Prediction:
        features = self.pretrained((images - 0.45) / 0.225)  # ImageNet's mean and deviation
        narrowed = (lateral(level) for lateral, level in zip(self.laterals, features, strict=True))
        prediction: Prediction = self.decoder(*narrowed)
        return prediction


class Exported(nn.Module):
    """A student with the outputs that `stages.nuclei` reads."""

    outputs = ("foreground", "heat", "offsets", "activations")

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        shapes, types, embedding = self.student(images)
        activations = torch.cat([F.softmax(types, 1), embedding], 1).permute(0, 2, 3, 1)
        offsets_px = shapes[:, 2:] * OFFSET_UNIT_PX
        return shapes[:, 0].sigmoid(), shapes[:, 1].sigmoid(), offsets_px, activations
