"""A nucleus model from a user's own outlines."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathotyper.core.arrays import Floats
from pathotyper.errors import InputRejected
from pathotyper.geometry import UM2_PER_MM2, Box, PixelSize
from pathotyper.models.bundles import Credit, NucleiManifest
from pathotyper.training.networks import colour
from pathotyper.training.nuclei import fluorescence_augment
from pathotyper.training.nuclei.card import SplitSize, write_card
from pathotyper.training.nuclei.config import TrainingConfig
from pathotyper.training.nuclei.dataset import TrainingSet
from pathotyper.training.nuclei.examples import SHARPNESS, Example, cell_areas_px
from pathotyper.training.nuclei.outlines.listing import OutlinedImage
from pathotyper.training.nuclei.outlines.patches import Patch, class_names, read_patches
from pathotyper.training.nuclei.outlines.splits import split_images
from pathotyper.training.nuclei.pixels import network_pixels
from pathotyper.training.nuclei.targets import Weighting
from pathotyper.training.nuclei.train import adapt
from pathotyper.training.splits import Split
from pathotyper.training.user_slides import naming, only_scene

_BORDER_WEIGHT = 3
_MAX_PX = 10**8
_DIAMETERS_PX = (5, 80)
"""Of the median cell. The network sees about 40 pixels around each one."""


class _Read(NamedTuple):
    example: Example
    classes: Sequence[str | None]


def train_on_outlines(
    images: Sequence[OutlinedImage], config: TrainingConfig, out: Path, steps: int
) -> tuple[NucleiManifest, Mapping[Split, SplitSize]]:
    """Write the bundle and its card. The test images are not opened."""
    splits = split_images(images)
    train, validation = (_read_all(splits[name], name, config) for name in ("train", "validation"))
    counts = Counter(name for read in train for name in read.classes if name)
    classes = class_names(counts)
    wanted = {name.casefold() for read in validation for name in read.classes if name}
    if classes and (absent := wanted - {name.casefold() for name in classes}):
        raise InputRejected(
            f"No training image has a cell of class {min(absent)!r}. Outline it in more "
            "subjects, or choose the training images in a split column."
        )
    examples = _typed(train, classes)
    area_px = float(np.median(cell_areas_px(examples)))
    _check_size(area_px, config.mpp)
    augment = (
        functools.partial(fluorescence_augment.augment, strength=0.6)
        if config.channels
        else colour.augment
    )
    training_set = TrainingSet(examples, Weighting(area_px, _BORDER_WEIGHT), augment)

    outlines = "cell" if config.whole_cells else "nucleus"
    before = config.start.manifest
    seen = [image.fingerprint for image in splits["train"] + splits["validation"]]
    own = Credit(name="Own outlines", source=f"{len(seen)} images", licence="their owner's")
    manifest = NucleiManifest(
        name=out.absolute().name,
        version="1",
        mpp=config.mpp,
        stain=config.stain,
        classes=tuple(classes) or (outlines,),
        training_data=(own, *before.training_data),
        licence=before.licence,
        decoding=before.decoding,
        channels=config.channels,
        outlines=outlines,
        learnt_from=tuple(sorted({*seen, *before.learnt_from})),
    )
    manifest = adapt(
        config.start, training_set, [r.example for r in validation], manifest, out, steps
    )
    shares = {
        name: SplitSize(len(some), len({i.unit for i in some})) for name, some in splits.items()
    }
    write_card(out, manifest, before, shares, len(cell_areas_px(examples)), steps)
    return manifest, shares


def _read_all(images: Sequence[OutlinedImage], split: str, config: TrainingConfig) -> list[_Read]:
    reads, pixels = [], 0
    for read in (read for image in images for read in _read(image, config)):
        reads.append(read)
        if (pixels := pixels + math.prod(read.example.size_px)) > _MAX_PX:
            most_mm2 = _MAX_PX * config.mpp**2 / UM2_PER_MM2
            raise InputRejected(f"The outlined regions exceed {most_mm2:g} mm². List fewer.")
    if not any(read.classes for read in reads):
        raise InputRejected(f"The {split} images have no outlined cell, such as {images[0].path}.")
    return reads


def _read(image: OutlinedImage, config: TrainingConfig) -> Iterator[_Read]:
    with only_scene(image.path, image.mpp) as scene:
        size = scene.extent.pixel_size
        with naming(image.path):
            pixels = network_pixels(scene, config)
        for patch in read_patches(image, scene.extent):
            corners = size.slide_to_um(np.reshape(patch.box, (2, 2))) / config.mpp
            box = Box(*np.rint(corners).astype(int).ravel().tolist())
            resampled = functools.partial(_resampled, patch, size, box, config.mpp)
            sharp = resampled(patch.reference.instances, SHARPNESS)
            present = np.flatnonzero(np.bincount(sharp.ravel())[1:])
            numbers = np.zeros(sharp.max() + 1, dtype=np.min_scalar_type(len(present)))
            numbers[present + 1] = np.arange(1, len(present) + 1)
            complete = resampled(patch.complete, 1)
            # Between drawing each pixel alike, and drawing each cell alike.
            chance = math.sqrt(complete.sum() * (len(present) + 1))
            example = Example(pixels(box), numbers[sharp], np.ones((len(present), 1)), chance)
            classes = [patch.reference.classes[index] for index in present.tolist()]
            yield _Read(replace(example, complete=complete), classes)


def _resampled(
    patch: Patch, size: PixelSize, box: Box, mpp: float, values: NDArray[Any], sharpness: int
) -> NDArray[Any]:
    """The patch's `values` under the centre of each pixel of `box`, or of each part of one."""

    def indices(axis: int) -> NDArray[np.intp]:
        centres = (np.arange(box[axis] * sharpness, box[axis + 2] * sharpness) + 0.5) / sharpness
        in_patch = (centres * mpp / size[axis]).astype(np.intp) - patch.box[axis]
        return in_patch.clip(0, values.shape[1 - axis] - 1)

    return values[np.ix_(indices(1), indices(0))]


def _typed(reads: Sequence[_Read], classes: Sequence[str]) -> list[Example]:
    if len(classes) < 2:
        return [read.example for read in reads]
    folded = np.array([name.casefold() for name in classes])

    def one_hot(names: Sequence[str | None]) -> Floats:
        return np.asarray(
            np.array([(n or "").casefold() for n in names], str)[:, None] == folded, float
        )

    rows = [one_hot(read.classes) for read in reads]
    # A rare class weighs more, but not so much that its few cells are learnt by heart.
    weights = np.concatenate(rows).sum(axis=0) ** -0.5
    return [
        replace(r.example, types=t * weights / weights.min())
        for r, t in zip(reads, rows, strict=True)
    ]


def _check_size(area_px: float, mpp: float) -> None:
    diameter_px, (least, most) = 2 * math.sqrt(area_px / math.pi), _DIAMETERS_PX
    if not least <= diameter_px <= most:
        raise InputRejected(
            f"The median outline is {diameter_px * mpp:.1f} µm across, and the network finds cells "
            f"of {least * mpp:g} to {most * mpp:g} µm. Check the pixel size, or use a recipe with "
            "another working_mpp."
        )
