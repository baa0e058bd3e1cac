"""The unit of work."""

from typing import NamedTuple

from pathotyper.geometry import Block
from pathotyper.models.assays import Step


class Task(NamedTuple):
    """One step on some blocks of a slide, on a whole slide, or (`report`) on the biopsy."""

    step: Step
    slide: int = 0
    blocks: tuple[Block, ...] = ()
    """For `cut`, a run of blocks within two rows and two columns; otherwise one block or none."""

    @property
    def block(self) -> Block:
        (block,) = self.blocks
        return block
