"""The presets' networks. Each takes RGB images in [0, 1], and gives class scores."""

from typing import Self

import timm
import torch
from torch import Tensor, nn

from pathotyper.training.networks.layers import Merge, convolution


class _ImageNetScale(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.deviation


class SmallNetwork(nn.Module):
    """Three of ResNet-18's four stages, under a light decoder that stops at a quarter scale.

    ImageNet's first stage is kept as it is, which halves the cost of a step. So are its batch
    statistics, which a batch of a few patches would only make noisy.
    """

    def __init__(self, class_count: int, imagenet: bool) -> None:
        super().__init__()
        self.scale = _ImageNetScale()
        self.pretrained = timm.create_model(
            "resnet18.a1_in1k", pretrained=imagenet, features_only=True, out_indices=(1, 2, 3)
        )
        self._imagenet = imagenet
        for name, parameter in self.pretrained.named_parameters():
            parameter.requires_grad = not imagenet or name.startswith(("layer2", "layer3"))
        self.surround = nn.AvgPool2d(5, stride=1, padding=2, count_include_pad=False)
        self.narrow = nn.ModuleList([convolution(64, 32, 1), convolution(128, 64, 1)])
        self.merge = nn.ModuleList([Merge(64, 32, light=True), Merge(512, 64, light=True)])
        self.head = nn.Conv2d(32, class_count, 1)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.pretrained.train(mode and not self._imagenet)
        return self

    def forward(self, images: Tensor) -> Tensor:
        *finer, features = self.pretrained(self.scale(images))
        # A tissue is known by its mix of textures, such as a fat cell's wall and its inside.
        features = torch.cat([features, self.surround(features)], dim=1)
        for level in (1, 0):
            features = self.merge[level](features, self.narrow[level](finer[level]))
        scores: Tensor = self.head(features)
        return scores


class StudyNetwork(nn.Module):
    """UNet++ on EfficientNet-B5, at full scale."""

    def __init__(self, class_count: int, imagenet: bool) -> None:
        from segmentation_models_pytorch import UnetPlusPlus

        super().__init__()
        weights = "imagenet" if imagenet else None
        whole = UnetPlusPlus("efficientnet-b5", encoder_weights=weights, classes=class_count)
        self.scale = _ImageNetScale()
        self.pretrained, self.decoder = whole.encoder, whole.decoder
        self.head = whole.segmentation_head

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self.decoder(self.pretrained(self.scale(images))))
        return scores
