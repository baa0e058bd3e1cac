"""Training the teacher, and the H&E starter from nothing."""

import math
from pathlib import Path

import safetensors.torch

from pathotyper.models.bundles import NucleiManifest, write_bundle
from pathotyper.training.networks.loop import CHECKPOINT_FILE, Schedule, fit, training_device
from pathotyper.training.nuclei.dataset import DeviceDataset, TrainingSet
from pathotyper.training.nuclei.network import Student, Teacher
from pathotyper.training.nuclei.train import export_student, training_set_digest
from tools.starters.nuclei.steadying import steady
from tools.starters.quantisation import to_int8


def train_teacher(training_set: TrainingSet, out: Path, steps: int, crops: int = 32) -> None:
    """Fine-tune the large network on the labels, and save its weights as safetensors."""
    dataset, teacher = DeviceDataset(training_set), Teacher(pretrained=True)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    schedule = Schedule(
        steps, learning_rate=1.5e-3, pretrained_rate=0.15, course=training_set_digest(training_set)
    )
    fit(teacher, lambda: dataset.loss(teacher, crops), schedule, checkpoint)
    weights = {name: tensor.half().contiguous() for name, tensor in teacher.state_dict().items()}
    safetensors.torch.save_file(weights, out)
    checkpoint.unlink()


def train_afresh(
    training_set: TrainingSet,
    manifest: NucleiManifest,
    out: Path,
    steps: int,
    teacher_weights: Path | None,
    crops: int = 144,
) -> None:
    """Train the small network from nothing, on the labels and any teacher's maps; steady it."""
    teacher = None
    if teacher_weights is not None:
        teacher = Teacher(pretrained=False).to(training_device()).eval()
        teacher.load_state_dict(safetensors.torch.load_file(teacher_weights))
    dataset = DeviceDataset(training_set, teacher)
    student = Student(training_set.channels, training_set.types)
    checkpoint = out / CHECKPOINT_FILE
    schedule = Schedule(steps, learning_rate=4e-3, course=training_set_digest(training_set))
    fit(student, lambda: dataset.loss(student, crops), schedule, checkpoint)
    later = out / ".steadying.pt"
    steady(student, training_set.examples, math.ceil(steps / 4), schedule.course, later)
    model = export_student(student, training_set.channels)
    write_bundle(out, manifest, model, int8=to_int8(model, dataset.sample(crops)))
    checkpoint.unlink()
    later.unlink()
