"""From a syllabus to a nucleus bundle."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch

from pathotyper.arrays import Bytes, Floats
from pathotyper.bundles import Bundle, NucleiManifest, write_bundle
from pathotyper.training.export import to_onnx
from pathotyper.training.loop import CHECKPOINT_FILE, Schedule, fit, training_device
from pathotyper.training.nuclei.course import Course, Syllabus
from pathotyper.training.nuclei.examples import Example
from pathotyper.training.nuclei.network import STRIDE_PX, Exported, Student, Teacher
from pathotyper.training.nuclei.steadying import steady
from pathotyper.training.nuclei.tuning import tune_decoding
from pathotyper.training.nuclei.warm_start import warm_student
from pathotyper.training.quantisation import to_int8

_CROPS_TO_ADAPT = 8


def train_teacher(syllabus: Syllabus, out: Path, steps: int, crops: int = 32) -> None:
    """Fine-tune the large network on the labels, and save its weights as safetensors."""
    course, teacher = Course(syllabus), Teacher(pretrained=True)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    schedule = Schedule(steps, learning_rate=1.5e-3, pretrained_rate=0.15, course=_digest(syllabus))
    fit(teacher, lambda: course.loss(teacher, crops), schedule, checkpoint)
    weights = {name: tensor.half().contiguous() for name, tensor in teacher.state_dict().items()}
    safetensors.torch.save_file(weights, out)
    checkpoint.unlink()


def train_afresh(
    syllabus: Syllabus,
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
    course, student = Course(syllabus, teacher), Student(syllabus.channels, syllabus.types)
    checkpoint = out / CHECKPOINT_FILE
    schedule = Schedule(steps, learning_rate=4e-3, course=_digest(syllabus))
    fit(student, lambda: course.loss(student, crops), schedule, checkpoint)
    later = out / ".steadying.pt"
    steady(student, syllabus.examples, math.ceil(steps / 4), schedule.course, later)
    model = _exported(student, syllabus.channels)
    write_bundle(out, manifest, model, int8=to_int8(model, course.sample(crops)))
    checkpoint.unlink()
    later.unlink()


def adapt(
    start: Bundle[NucleiManifest],
    syllabus: Syllabus,
    validation: Sequence[Example],
    manifest: NucleiManifest,
    out: Path,
    steps: int,
) -> NucleiManifest:
    """Go on from a bundle's weights, which takes a CPU minutes, and tune the decoding."""
    student = warm_student(start, manifest)
    course, checkpoint = Course(syllabus), out / CHECKPOINT_FILE
    schedule = Schedule(steps, learning_rate=8e-4, course=_digest(syllabus, start.sha256))
    fit(student, lambda: course.loss(student, _CROPS_TO_ADAPT), schedule, checkpoint)
    manifest = tuned(student, validation, manifest)
    write_bundle(out, manifest, _exported(student, syllabus.channels))
    checkpoint.unlink()
    return manifest


def tuned(
    student: Student, validation: Sequence[Example], manifest: NucleiManifest
) -> NucleiManifest:
    @torch.no_grad()
    def network(image: Bytes) -> list[Floats]:
        pixels = torch.tensor(image, device=training_device())[None].permute(0, 3, 1, 2)
        return [output[0].cpu().numpy() for output in Exported(student)(pixels / 255)]

    decoding, result = tune_decoding(network, validation, manifest.decoding, manifest.mpp)
    scores = {
        "cells": result.labelled,
        "detection_f1": round(result.f1, 3),
        "panoptic_quality": round(result.panoptic_quality, 3),
    }
    return manifest.model_copy(update={"decoding": decoding, "validation": scores})


def _exported(student: Student, channels: int) -> bytes:
    return to_onnx(Exported(student), Exported.outputs, STRIDE_PX, channels)


def _digest(syllabus: Syllabus, start: str = "") -> str:
    digest = zlib.crc32(start.encode())
    for example in syllabus.examples:
        for part in (example.image, example.instances, example.types):
            digest = zlib.crc32(part.tobytes(), digest)
    return f"{digest:08x}"
