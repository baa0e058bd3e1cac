"""What a tissue model and a refiner share: from annotated slides to a scored bundle."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Teaching
from pathotyper.training.networks.loop import (
    CHECKPOINT_FILE,
    Schedule,
    fit,
    half_precision,
    training_device,
)
from pathotyper.training.pairing import Say
from pathotyper.training.splits import Split
from pathotyper.training.tissue.batches import AUGMENTATIONS, dice_and_cross_entropy, make_batch
from pathotyper.training.tissue.drawings import Drawings
from pathotyper.training.tissue.examples import AnnotatedSlide
from pathotyper.training.tissue.legend import Legend
from pathotyper.training.tissue.presets import PRESETS, Preset
from pathotyper.training.tissue.splits import choose_splits
from pathotyper.training.tissue.tiles import TileCounts, TrainingTiles, count_tiles

_FEWEST_TILES = 4
"""For each class of each slide, however many slides there are."""


@dataclass(frozen=True)
class Recipe:
    """A preset, and the user's changes to it."""

    preset_name: str = "small"
    augmentation: str = "high"
    steps: int | None = None
    mpp: float | None = None

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def schedule(self) -> Schedule:
        return replace(self.preset.schedule, steps=self.steps or self.preset.schedule.steps)


@dataclass(frozen=True)
class TissueDataset:
    recipe: Recipe
    mpp: float
    drawings: Drawings
    legend: Legend
    splits: Mapping[AnnotatedSlide, Split]
    tiles: TrainingTiles

    @property
    def teaching(self) -> Teaching:
        return Teaching(
            preset=self.recipe.preset_name,
            drawn_classes=self.drawings.classes,
            merged=dict(self.legend.merged),
            splits={example.sha256: split for example, split in self.splits.items()},
        )

    def examples(self, split: Split) -> list[AnnotatedSlide]:
        return [example for example, own in self.splits.items() if own == split]

    def train(
        self, network: nn.Module, classes: Sequence[str], background: int | None, out: Path
    ) -> None:
        """Fit a network of `classes`: the legend's, and perhaps a background after them.

        Open glass is taught as that added class, whatever was drawn over it.
        """
        preset, device = self.recipe.preset, training_device()
        augmentation = AUGMENTATIONS[self.recipe.augmentation]
        count, side_px = preset.batch_by_device[device.type], preset.windowing.patch_px

        def batch_loss() -> Tensor:
            seed = int(torch.randint(2**31, ()))
            drawn = self.tiles.patches(count, side_px, augmentation.zoom, augmentation.turned, seed)
            if len(classes) > len(self.legend.classes):
                drawn[..., 3][drawn[..., 4] > 0] = len(classes) - 1
            patches = torch.from_numpy(drawn[..., :4]).to(device)
            pixels, shares = make_batch(patches, len(classes), background, augmentation)
            with half_precision():
                scores = network(pixels.contiguous(memory_format=torch.channels_last))
            return dice_and_cross_entropy(scores.float(), shares)

        identity = (self.recipe, self.teaching, classes, background, self.tiles.totals.tolist())
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()
        schedule = replace(self.recipe.schedule, course=digest)
        fit(network, batch_loss, schedule, out / CHECKPOINT_FILE)


@contextmanager
def prepare_dataset(
    examples: Sequence[AnnotatedSlide],
    drawings: Drawings,
    legend: Legend,
    recipe: Recipe,
    earlier: Mapping[str, Split],
    say: Say,
) -> Iterator[TissueDataset]:
    """Check and split the slides, and cut the tiles, which last as long as the block.

    `earlier` holds the splits of a model that this one will be scored with.
    """
    codes, count = legend.codes(drawings.classes), len(legend.classes)
    mpp = max(recipe.mpp or recipe.preset.mpp, *map(_coarsest_mpp, examples))
    side_px = 2 * recipe.preset.windowing.patch_px
    censuses: dict[AnnotatedSlide, TileCounts] = {}
    for example in examples:
        with example.scene() as scene:
            drawing = drawings.open(example, scene.extent, codes)
            censuses[example] = count_tiles(scene.extent.box_at(mpp), mpp, drawing, side_px, count)
    present = {e: set(np.nonzero(c.counts)[1].tolist()) for e, c in censuses.items() if c.boxes}
    _require_classes(set().union(*present.values()), legend, "any slide")
    if empty := [example.slide for example in examples if example not in present]:
        say(f"Slides left out, as they have none of the classes: {len(empty)}, such as {empty[0]}.")
    by_specimen = choose_splits(present, earlier)
    splits = {example: by_specimen[example.specimen] for example in present}
    taught = [example for example in splits if splits[example] == "train"]
    with TemporaryDirectory(prefix="pathotyper-tiles-") as folder:
        tiles = TrainingTiles(Path(folder), mpp, count)
        for example in tqdm(taught, unit="slide", mininterval=2, leave=False):
            per_class = max(_FEWEST_TILES, recipe.preset.tiles // (len(taught) * count))
            with example.scene() as scene:
                drawing = drawings.open(example, scene.extent, codes)
                for box in censuses[example].sample(per_class):
                    tiles.add(scene, drawing, box)
        _require_classes(set(np.flatnonzero(tiles.totals).tolist()), legend, "the training slides")
        dataset = TissueDataset(recipe, mpp, drawings, legend, splits, tiles)
        held = len(dataset.examples("validation")), len(dataset.examples("test"))
        say(f"Slides: {len(taught)} for training, {held[0]} for validation, {held[1]} for test.")
        yield dataset


def _coarsest_mpp(example: AnnotatedSlide) -> float:
    """A network that learnt from enlarged images would not know sharp ones."""
    with example.scene() as scene:
        return round(max(scene.extent.pixel_size), 2)


def _require_classes(present: set[int], legend: Legend, where: str) -> None:
    if missing := [name for code, name in enumerate(legend.classes) if code not in present]:
        raise InputRejected(
            f"The class {missing[0]!r} has no pixels in {where}. Annotate it, or leave it out."
        )
