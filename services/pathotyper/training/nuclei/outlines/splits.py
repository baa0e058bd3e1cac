"""Which images train, which tune and which are left for scoring. A subject is never divided."""

import hashlib
from collections.abc import Collection, Sequence

from pathotyper.errors import InputRejected
from pathotyper.training.nuclei.outlines.listing import OutlinedImage
from pathotyper.training.splits import HELD_OUT_SHARE, Split, agreed_splits, hold_out

_TEST_SHARE = 0.2
_FEWEST_FOR_A_TEST = 5


def split_images(images: Sequence[OutlinedImage]) -> dict[Split, list[OutlinedImage]]:
    """Split the images as their table says.

    Where it names no test or no validation images, some are drawn.
    """
    named = agreed_splits((f"subject {i.unit}", i.split, i.path) for i in images)
    # In an order that no name or date shows through, and that each run repeats.
    units = sorted({i.unit for i in images}, key=lambda u: hashlib.sha256(u.encode()).digest())
    split_of: dict[str, Split] = {unit: named.get(f"subject {unit}", "train") for unit in units}
    if not named and len(units) >= _FEWEST_FOR_A_TEST:
        hold_out(split_of, "test", round(_TEST_SHARE * len(units)))
    if "validation" not in split_of.values():
        free = list(split_of.values()).count("train")
        hold_out(split_of, "validation", max(1, round(HELD_OUT_SHARE * free)))

    splits: dict[Split, list[OutlinedImage]] = {"train": [], "validation": [], "test": []}
    of_content: dict[str, OutlinedImage] = {}
    for image in images:
        if (twin := of_content.setdefault(image.fingerprint, image)).unit != image.unit:
            raise InputRejected(f"{image.path} is a copy of {twin.path}, of another subject.")
        splits[split_of[image.unit]].append(image)
    if not splits["train"]:
        raise InputRejected(
            "Training needs images of at least two subjects outside the test split: one to learn "
            "from and one to tune on."
        )
    return splits


def unseen(images: Sequence[OutlinedImage], learnt_from: Collection[str]) -> list[OutlinedImage]:
    """Return the images of the subjects of which a model has seen nothing."""
    seen = {image.unit for image in images if image.fingerprint in learnt_from}
    return [image for image in images if image.unit not in seen]
