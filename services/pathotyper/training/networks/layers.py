"""Building blocks that ONNX Runtime fuses into single convolutions."""

from torch import Tensor, nn
from torch.nn import functional as F


def convolution(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, *, relu: bool = True
) -> nn.Sequential:
    """Return a convolution, batch norm and ReLU.

    With a stride, give an even size to keep it centred.
    """
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(width, width), convolution(width, width, relu=False))

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.body(features) + features)


class Merge(nn.Module):
    """Add coarse features to those of twice the resolution, and refine the sum."""

    def __init__(self, coarse_width: int, width: int, *, light: bool = False) -> None:
        super().__init__()
        self.narrow = convolution(coarse_width, width, 1, relu=False)
        self.refine = convolution(width, width) if light else Residual(width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        widened = F.interpolate(self.narrow(coarse), scale_factor=2.0, mode="nearest")
        refined: Tensor = self.refine(widened + fine)
        return refined
