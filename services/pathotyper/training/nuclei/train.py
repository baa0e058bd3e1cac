"""From the public sets to a nucleus bundle."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.bundles import Decoding, NucleiManifest, write_bundle
from pathotyper.training import colour
from pathotyper.training.datasets import CREDITS, LICENCE, list_fields
from pathotyper.training.export import to_onnx
from pathotyper.training.loop import Schedule, fit, half_precision, training_device
from pathotyper.training.nuclei import targets
from pathotyper.training.nuclei.crops import Atlas, Placement, Sampler
from pathotyper.training.nuclei.lessons import lesson
from pathotyper.training.nuclei.losses import label_loss, lesson_loss
from pathotyper.training.nuclei.network import STRIDE_PX, Exported, Prediction, Student, Teacher

DECODING = Decoding(foreground=0.4, peak=0.42, min_area_um2=2.5)
"""Chosen on the validation fields."""

_LABEL_WEIGHT_BESIDE_TEACHER = 0.6


class Course:
    """The training fields on the training device, and the loss on a random batch of them."""

    def __init__(self, data: Path, teacher: Teacher | None = None) -> None:
        device, fields = training_device(), list_fields(data, "train")
        with ThreadPoolExecutor(4) as pool:
            pairs = list(pool.map(targets.sharp_image_and_target, fields))
        images = [torch.tensor(image, device=device).permute(2, 0, 1) for image, _ in pairs]
        labels = [torch.from_numpy(target).permute(2, 0, 1) for _, target in pairs]
        self._sampler = Sampler(fields, [(m.shape[2], m.shape[1]) for m in labels], device)
        self._images = Atlas(self._sampler.corners, images, magnification=2)
        self._labels = Atlas(self._sampler.corners, labels, magnification=1)
        self._lessons = None
        if teacher is not None:
            lessons = [lesson(teacher, image / 255) for image in images]
            self._lessons = Atlas(self._sampler.corners, lessons, magnification=1)

    def loss(self, network: Student | Teacher, crops: int) -> Tensor:
        placement = self._sampler.draw(crops)
        images = self._seen(placement, network.magnification)
        with half_precision():
            prediction = Prediction(*(output.float() for output in network(images)))
        loss = label_loss(prediction, *_cut_maps(self._labels, placement))
        if self._lessons is None:
            return loss
        taught = lesson_loss(prediction, _cut_maps(self._lessons, placement)[0])
        return _LABEL_WEIGHT_BESIDE_TEACHER * loss + taught

    def _seen(self, placement: Placement, magnification: int) -> Tensor:
        """Crops as a scanner might give them, and white beyond the field as in a block."""
        sharp, inside = self._images.cut(placement)
        images = colour.augment(F.avg_pool2d(sharp / 255, 2 // magnification))
        images = torch.where(F.avg_pool2d(inside.float(), 2 // magnification) >= 0.5, images, 1.0)
        return images.contiguous(memory_format=torch.channels_last)


def _cut_maps(atlas: Atlas, placement: Placement) -> tuple[Tensor, Tensor]:
    """Crops of targets or lessons: offsets turned to match; and where they leave the field."""
    maps, inside = atlas.cut(placement)
    inverse = torch.linalg.inv_ex(placement.axes).inverse[..., None, None]
    maps[:, targets.OFFSETS] = (inverse * maps[:, None, targets.OFFSETS]).sum(2)
    return maps * inside, ~inside


def train_teacher(data: Path, out: Path, steps: int, crops: int = 32) -> None:
    """Fine-tune the large network on the labels, and save its weights as safetensors."""
    course, teacher = Course(data), Teacher(pretrained=True)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    schedule = Schedule(steps, learning_rate=1.5e-3, pretrained_rate=0.15)
    fit(teacher, lambda: course.loss(teacher, crops), schedule, checkpoint)
    weights = {name: tensor.half().contiguous() for name, tensor in teacher.state_dict().items()}
    safetensors.torch.save_file(weights, out)
    checkpoint.unlink()


def train_nuclei(
    data: Path, out: Path, steps: int, teacher_weights: Path | None = None, crops: int = 144
) -> None:
    """Train the small network, on the labels and on any teacher's maps, and write its bundle."""
    teacher = None
    if teacher_weights is not None:
        teacher = Teacher(pretrained=False).to(training_device()).eval()
        teacher.load_state_dict(safetensors.torch.load_file(teacher_weights))
    course, student = Course(data, teacher), Student()
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    fit(student, lambda: course.loss(student, crops), Schedule(steps, 4e-3), checkpoint)
    manifest = NucleiManifest(
        name="nuclei",
        version="1",
        mpp=targets.MPP,
        classes=("nucleus",),
        training_data=tuple(CREDITS.values()),
        licence=LICENCE,
        decoding=DECODING,
    )
    write_bundle(out, manifest, to_onnx(Exported(student), Exported.outputs, STRIDE_PX))
    checkpoint.unlink()
