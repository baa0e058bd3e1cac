"""Which slides are learnt from, and which are kept back to score the model."""

from collections.abc import Mapping, Sequence

from pathotyper.errors import InputRejected
from pathotyper.training.splits import HELD_OUT_SHARE, Split, agreed_splits, hold_out
from pathotyper.training.tissue.examples import AnnotatedSlide

_FEWEST_SPECIMENS: dict[Split, int] = {"validation": 5, "test": 7}
"""With fewer, the model would lose more than its scores could tell."""


def stated_splits(
    examples: Sequence[AnnotatedSlide], earlier: Mapping[str, Split]
) -> dict[str, Split]:
    """Return each specimen's split, where the manifest or a model's `earlier` record gives one."""
    for example in examples:
        if example.split and (was := earlier.get(example.sha256, example.split)) != example.split:
            raise InputRejected(
                f"{example.slide} is in both splits: {was} when the model was made, and "
                f"{example.split} in the manifest. Keep it in {was}."
            )
    return agreed_splits((e.specimen, earlier.get(e.sha256, e.split), e.slide) for e in examples)


def choose_splits(
    classes_in: Mapping[AnnotatedSlide, set[int]], earlier: Mapping[str, Split]
) -> dict[str, Split]:
    """Split the specimens: 70% for training, and 15% each for validation and test.

    Each split is spread over the batches. Once any split is stated, the other specimens are for
    training. No class is left to the held-out slides alone.
    """
    stated = stated_splits(list(classes_in), earlier)
    if stated:
        return {e.specimen: stated.get(e.specimen, "train") for e in classes_in}
    # Ordered by content, so that the choice follows neither names nor the order of the rows.
    batch_of = {e.specimen: e.batch for e in sorted(classes_in, key=lambda e: e.sha256)}
    splits: dict[str, Split] = dict.fromkeys(batch_of, "train")
    every_class = set().union(*classes_in.values())

    def can_be_spared(specimen: str) -> bool:
        rest = (e for e in classes_in if splits[e.specimen] == "train" and e.specimen != specimen)
        return set().union(*(classes_in[example] for example in rest)) == every_class

    for split, fewest in _FEWEST_SPECIMENS.items():
        if len(splits) >= fewest:
            hold_out(splits, split, round(HELD_OUT_SHARE * len(splits)), batch_of, can_be_spared)
    return splits
