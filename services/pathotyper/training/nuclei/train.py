"""From a training set to a nucleus bundle."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import torch

from pathotyper.core.arrays import Bytes, Floats
from pathotyper.models.bundles import Bundle, NucleiManifest, write_bundle
from pathotyper.training.networks.export import to_onnx
from pathotyper.training.networks.loop import CHECKPOINT_FILE, Schedule, fit, training_device
from pathotyper.training.nuclei.dataset import DeviceDataset, TrainingSet
from pathotyper.training.nuclei.examples import Example
from pathotyper.training.nuclei.network import STRIDE_PX, Exported, Student
from pathotyper.training.nuclei.tuning import tune_decoding
from pathotyper.training.nuclei.warm_start import warm_student

_CROPS_TO_ADAPT = 8


def adapt(
    start: Bundle[NucleiManifest],
    training_set: TrainingSet,
    validation: Sequence[Example],
    manifest: NucleiManifest,
    out: Path,
    steps: int,
) -> NucleiManifest:
    """Go on from a bundle's weights, which takes a CPU minutes, and tune the decoding."""
    student = warm_student(start, manifest)
    dataset, checkpoint = DeviceDataset(training_set), out / CHECKPOINT_FILE
    schedule = Schedule(
        steps, learning_rate=8e-4, course=training_set_digest(training_set, start.sha256)
    )
    fit(student, lambda: dataset.loss(student, _CROPS_TO_ADAPT), schedule, checkpoint)
    manifest = tuned(student, validation, manifest)
    write_bundle(out, manifest, export_student(student, training_set.channels))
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


def export_student(student: Student, channels: int) -> bytes:
    return to_onnx(Exported(student), Exported.outputs, STRIDE_PX, channels)


def training_set_digest(training_set: TrainingSet, start: str = "") -> str:
    digest = zlib.crc32(start.encode())
    for example in training_set.examples:
        for part in (example.image, example.instances, example.types):
            digest = zlib.crc32(part.tobytes(), digest)
    return f"{digest:08x}"
