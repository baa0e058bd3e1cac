"""Examples on the training device, and the loss on a random batch of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.core.arrays import Bytes
from pathotyper.training.networks.loop import half_precision, training_device
from pathotyper.training.nuclei import targets
from pathotyper.training.nuclei.crops import Atlas, CropPlacement, Sampler
from pathotyper.training.nuclei.distillation import teacher_maps
from pathotyper.training.nuclei.examples import Example
from pathotyper.training.nuclei.losses import TAUGHT_TYPES, distillation_loss, label_loss
from pathotyper.training.nuclei.network import Prediction, Student, Teacher

_LABEL_WEIGHT_BESIDE_TEACHER = 0.6


@dataclass(frozen=True)
class TrainingSet:
    """What a network is to learn from, and how that is varied."""

    examples: Sequence[Example]
    weighting: targets.Weighting
    augment: Callable[[Tensor], Tensor]
    zoom: float = 0.2
    """The logarithm of the most that a crop is enlarged or reduced."""

    @property
    def channels(self) -> int:
        return int(self.examples[0].image.shape[2])

    @property
    def types(self) -> int:
        return int(self.examples[0].types.shape[1])


class DeviceDataset:
    def __init__(self, training_set: TrainingSet, teacher: Teacher | None = None) -> None:
        device, examples = training_device(), training_set.examples
        sizes, chances = [e.size_px for e in examples], [e.chance for e in examples]
        self._augment = training_set.augment
        self._magnification = examples[0].image.shape[1] // sizes[0][0]
        self._sampler = Sampler(sizes, chances, training_set.zoom, device)
        images = [torch.tensor(e.image, device=device).permute(2, 0, 1) for e in examples]
        self._images = Atlas(self._sampler, images, training_set.channels, self._magnification)
        maps = (torch.from_numpy(targets.target(e, training_set.weighting)) for e in examples)
        labels = (piece.permute(2, 0, 1) for piece in maps)
        self._labels = Atlas(self._sampler, labels, targets.TYPES.start + training_set.types)
        self._distilled = None
        if teacher is not None:
            distilled = (teacher_maps(teacher, image / 255) for image in images)
            self._distilled = Atlas(
                self._sampler, distilled, TAUGHT_TYPES.start + training_set.types
            )

    def loss(self, network: Student | Teacher, crops: int) -> Tensor:
        placement = self._sampler.draw(crops)
        images = self._seen(placement, self._magnification // network.magnification)
        with half_precision():
            prediction = Prediction(*(output.float() for output in network(images)))
        loss = label_loss(prediction, *_cut_maps(self._labels, placement))
        if self._distilled is None:
            return loss
        taught = distillation_loss(prediction, _cut_maps(self._distilled, placement)[0])
        return _LABEL_WEIGHT_BESIDE_TEACHER * loss + taught

    def sample(self, crops: int) -> Bytes:
        """Return (n, h, w, c) varied crops, as a student's bundle reads them."""
        images = self._seen(self._sampler.draw(crops), self._magnification)
        return (images * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()

    def _seen(self, placement: CropPlacement, reduction: int) -> Tensor:
        """Crops as a scanner might give them, and white beyond the field as in a block."""
        crops, inside = self._images.cut(placement)
        images = self._augment(F.avg_pool2d(crops / 255, reduction))
        images = torch.where(F.avg_pool2d(inside.float(), reduction) >= 0.5, images, 1.0)
        return images.contiguous(memory_format=torch.channels_last)


def _cut_maps(atlas: Atlas, placement: CropPlacement) -> tuple[Tensor, Tensor]:
    """Cut crops of maps, with their offsets turned to match, and mark what is off the field."""
    maps, inside = atlas.cut(placement)
    inverse = torch.linalg.inv_ex(placement.axes).inverse[..., None, None]
    maps[:, targets.OFFSETS] = (inverse * maps[:, None, targets.OFFSETS]).sum(2)
    return maps * inside, ~inside
