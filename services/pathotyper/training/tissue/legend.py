"""From the classes that were drawn to those of a model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Bytes
from pathotyper.errors import InputRejected
from pathotyper.models.bundles.roles import spelt_as


class Legend(NamedTuple):
    classes: tuple[str, ...]
    merged: Mapping[str, tuple[str, ...]]
    """The drawn classes that make up each class that has several."""

    def codes(self, drawn: Sequence[str]) -> Bytes:
        """Return a table from a drawn class's index to its class's. All else becomes 255."""
        index = {
            part.casefold(): number
            for number, name in enumerate(self.classes)
            for part in (name, *self.merged.get(name, ()))
        }
        codes = np.full(256, 255, np.uint8)
        codes[: len(drawn)] = [index.get(name.casefold(), 255) for name in drawn]
        return codes


def merge_classes(drawn: Sequence[str], merges: Mapping[str, Sequence[str]]) -> Legend:
    """Return the legend after the merges, each of which takes the place of its first part."""
    merged = {name: spelt_as(parts, drawn, "--merge") for name, parts in merges.items()}
    owner = {part: name for name, parts in merged.items() for part in parts}
    if len(owner) < sum(map(len, merged.values())):
        raise InputRejected("--merge names a class twice.")
    if taken := {name.casefold() for name in merged} & {
        name.casefold() for name in drawn if name not in owner
    }:
        raise InputRejected(f"--merge makes {min(taken)!r}, which is a class already.")
    return Legend(tuple(dict.fromkeys(owner.get(name, name) for name in drawn)), merged)
