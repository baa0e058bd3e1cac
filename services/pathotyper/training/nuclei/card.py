"""The card of a model that learnt from a user's outlines. It names no file and no subject."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pathotyper.models.bundles import NucleiManifest
from pathotyper.models.bundles.folder import CARD_FILE
from pathotyper.training.splits import Split


class SplitSize(NamedTuple):
    images: int
    subjects: int


def write_card(
    folder: Path,
    manifest: NucleiManifest,
    start: NucleiManifest,
    shares: Mapping[Split, SplitSize],
    cells: int,
    steps: int,
) -> None:
    decoding, scores = manifest.decoding, manifest.validation
    splits = "\n".join(f"| {name} | {s.images} | {s.subjects} |" for name, s in shares.items())
    credits = "\n".join(f"| {c.name} | {c.source} | {c.licence} |" for c in manifest.training_data)
    card = f"""\
# {manifest.name}

Outlines each {manifest.outlines} in {", ".join(manifest.channels) or "a colour image"}, at \
{manifest.mpp:g} µm/px. Its classes: {", ".join(manifest.classes)}.

## Training

It started from the model `{start.name}`, and took {steps:,} steps on {cells:,} outlines, with more
weight on the borders between touching cells. An image with no subject counts as one of its own.

| Split | Images | Subjects |
| --- | --- | --- |
{splits}

## Scores

On the {scores["cells"]:,.0f} validation cells, at an IoU above 0.5, F1 is \
{scores["detection_f1"]:.3f} and panoptic quality {scores["panoptic_quality"]:.3f}.
Those cells also chose the outline level ({decoding.foreground:g}), the peak threshold \
({decoding.peak:g}) and the least area ({decoding.min_area_um2:g} µm²),
so the scores are a little high. `pathotyper evaluate nuclei` scores subjects that it has not seen.

## Terms

{manifest.licence}.

| Data | Credit | Licence |
| --- | --- | --- |
{credits}
"""
    (folder / CARD_FILE).write_text(card, encoding="utf-8")
