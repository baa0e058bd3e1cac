"""The two starter networks, and what they learn from the public sets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.models.bundles import Decoding, NucleiManifest, select_models
from pathotyper.models.bundles.channels import NUCLEAR, channel_ranges, normalise_channels
from pathotyper.slides.stains import STAINS
from pathotyper.training.networks import colour
from pathotyper.training.nuclei import fluorescence_augment
from pathotyper.training.nuclei.dataset import TrainingSet
from pathotyper.training.nuclei.examples import SHARPNESS, Example, Trust
from pathotyper.training.nuclei.targets import Weighting
from pathotyper.training.nuclei.train import adapt
from pathotyper.training.public.datasets import (
    CREDITS,
    FLUORESCENT_CREDIT,
    LICENCE,
    Field,
    list_fields,
    list_fluorescent_fields,
)
from pathotyper.training.public.truth import FINE_TYPES, read_truth
from tools.starters.nuclei.crowds import crowd, cutouts
from tools.starters.nuclei.train import train_afresh

MPP = 0.5

_HE_MANIFEST = NucleiManifest(
    name="nuclei",
    version="1",
    mpp=MPP,
    classes=("nucleus",),
    training_data=tuple(CREDITS.values()),
    licence=LICENCE,
    decoding=Decoding(foreground=0.4, peak=0.42, min_area_um2=2.5),  # chosen on validation fields
)
_HE_SHARES = {"consep": 0.24, "monuseg": 0.16, "nuinsseg": 0.12, "conic": 0.16, "nucls": 0.32}
_TRUST = {
    "nuinsseg": Trust(0.7, 0.4, 0.7),  # faint nuclei are left out
    "conic": Trust(0.4, 0.4, 0.0),  # coarse masks, in which touching nuclei merge
    "nucls": Trust(0.0, 0.0, 0.0),  # boxes, which give only types
}

_FLUORESCENT_SHARES = {"dsb2018": 0.78, "monuseg": 0.07, "consep": 0.03}
_CROWD_SHARE = 0.12
_CROWDS = 80
_USUAL_DIAMETER_PX = 20
_HAEMATOXYLIN = np.linalg.inv(STAINS)[:, 0]


def train_he_starter(data: Path, out: Path, steps: int, teacher_weights: Path | None) -> None:
    train_afresh(he_training_set(data), _HE_MANIFEST, out, steps, teacher_weights)


def train_fluorescence_starter(data: Path, out: Path, steps: int) -> None:
    start = select_models({"nuclei": "nuclei"}).nuclei
    credits = (FLUORESCENT_CREDIT, *start.manifest.training_data)
    changes = {"name": "fluorescence", "channels": (NUCLEAR,), "training_data": credits}
    manifest = _HE_MANIFEST.model_copy(update=changes)
    adapt(
        start,
        _fluorescence_training_set(data),
        _fluorescence_validation(data),
        manifest,
        out,
        steps,
    )


def he_training_set(data: Path) -> TrainingSet:
    fields = list_fields(data, "train")
    with ThreadPoolExecutor(4) as pool:
        examples = list(pool.map(_he_example, fields, _chances(fields, _HE_SHARES)))
    return TrainingSet(examples, Weighting(usual_area_px=80, borders=0), colour.augment)


def _fluorescence_training_set(data: Path) -> TrainingSet:
    """Cultured cells, and for the look of tissue: crowds of them, and H&E's haematoxylin."""
    fields = list_fluorescent_fields(data, "train")
    fields += list_fields(data, "train", sources=("monuseg", "consep"))
    examples, nuclei = [], []
    for field, chance in zip(fields, _chances(fields, _FLUORESCENT_SHARES), strict=True):
        image, instances = _grey(field), read_truth(field).instances
        scale = field.mpp / MPP
        if field.source == "dsb2018":
            nuclei.append(cutouts(image, instances))
            # Drawn a little towards a usual size, so that the zoom covers 4 to 30 µm.
            diameter_px = 2 * np.sqrt(np.median(np.bincount(instances.ravel())[1:]) / np.pi)
            scale = (_USUAL_DIAMETER_PX / diameter_px) ** 0.3
        examples.append(replace(_fluorescent_example(image, instances, scale), chance=chance))

    random = np.random.default_rng(0)
    donors = [some for some in nuclei if len(some) >= 8]
    for donor in random.integers(len(donors), size=_CROWDS):
        packed = crowd(donors[donor], SHARPNESS * random.uniform(11, 24), random)
        example = _fluorescent_example(*packed, scale=1 / SHARPNESS)
        examples.append(replace(example, chance=_CROWD_SHARE / _CROWDS))
    return TrainingSet(
        examples, Weighting(usual_area_px=250, borders=2), fluorescence_augment.augment, zoom=0.5
    )


def _fluorescence_validation(data: Path) -> list[Example]:
    """With tissue, since cultured cells alone favour a threshold that misses crowded nuclei."""
    fields = list_fluorescent_fields(data, "validation")
    fields += list_fields(data, "validation", sources=("monuseg",))
    return [_fluorescent_example(_grey(f), read_truth(f).instances, f.mpp / MPP) for f in fields]


def _he_example(field: Field, chance: float) -> Example:
    """With the image as sharp as the labels, which the teacher needs."""
    image, truth = field.image(), read_truth(field)
    instances = truth.instances
    if field.mpp == MPP:
        image = np.asarray(cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4))
        instances = instances.repeat(2, axis=0).repeat(2, axis=1)
    even = np.s_[: instances.shape[0] // 2 * 2, : instances.shape[1] // 2 * 2]
    allowed = np.array([[name in types for name in FINE_TYPES] for types in truth.types], float)
    types, trust = allowed.reshape(-1, len(FINE_TYPES)), _TRUST.get(field.source, Trust())
    return Example(image[even], instances[even].astype(np.uint16), types, chance, trust)


def _grey(field: Field) -> Floats:
    image = field.image().astype(np.float32)
    if field.source == "dsb2018":
        return image[..., 0]
    return np.asarray(-np.log((image + 1) / 256) @ _HAEMATOXYLIN, dtype=np.float32)


def _fluorescent_example(image: Floats, instances: Ints, scale: float) -> Example:
    width, height = round(image.shape[1] * scale), round(image.shape[0] * scale)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    planes = np.asarray(cv2.resize(image, (width, height), interpolation=method), np.float32)[
        ..., None
    ]
    sharp_size, labels = (SHARPNESS * width, SHARPNESS * height), instances.astype(np.uint16)
    return Example(
        normalise_channels(planes, channel_ranges(planes)),
        np.asarray(cv2.resize(labels, sharp_size, interpolation=cv2.INTER_NEAREST_EXACT)),
        np.ones((instances.max(), 1)),
    )


def _chances(fields: Sequence[Field], shares: Mapping[str, float]) -> list[float]:
    """Each source gets its share, and within it a patient with many fields does not dominate."""
    of_patient = Counter(field.patient for field in fields)
    weights = [of_patient[field.patient] ** -0.3 for field in fields]
    totals = dict.fromkeys(shares, 0.0)
    for field, weight in zip(fields, weights, strict=True):
        totals[field.source] += weight
    return [
        shares[field.source] * weight / totals[field.source]
        for field, weight in zip(fields, weights, strict=True)
    ]
