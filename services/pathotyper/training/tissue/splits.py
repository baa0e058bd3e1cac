"""Which slides are learnt from, and which are kept back to score the model."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pathotyper.errors import InputRejected
from pathotyper.training.splits import Split, agreed_splits
from pathotyper.training.tissue.examples import AnnotatedSlide

_HELD_OUT_SHARE = 0.15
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
    splits: dict[str, Split] = {e.specimen: stated.get(e.specimen, "train") for e in classes_in}
    if stated:
        return splits
    # Ordered by content, so that the choice follows neither names nor the order of the rows.
    batch_of = {e.specimen: e.batch for e in sorted(classes_in, key=lambda e: e.sha256)}
    sizes = Counter(batch_of.values())
    every_class = set().union(*classes_in.values())

    def can_be_spared(specimen: str) -> bool:
        rest = (e for e in classes_in if splits[e.specimen] == "train" and e.specimen != specimen)
        return set().union(*(classes_in[example] for example in rest)) == every_class

    for split, fewest in _FEWEST_SPECIMENS.items():
        for _ in range(round(_HELD_OUT_SHARE * len(splits)) if len(splits) >= fewest else 0):
            here = Counter(batch_of[s] for s in splits if splits[s] == split)
            left = Counter(batch_of[s] for s in splits if splits[s] == "train")
            # The batch that lacks most of its share goes first, unless it would have none left.
            need = {b: (left[b] > 1, _HELD_OUT_SHARE * sizes[b] - here[b]) for b in sizes}
            free = [specimen for specimen in batch_of if splits[specimen] == "train"]
            free.sort(key=lambda specimen: need[batch_of[specimen]], reverse=True)
            if (chosen := next(filter(can_be_spared, free), None)) is not None:
                splits[chosen] = split
    return splits
