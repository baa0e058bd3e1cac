"""The labelled cells of all the slides."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from pathotyper.analysis import Analysis, Biopsy
from pathotyper.analysis.cells import Measures
from pathotyper.analysis.evidence import ImmuneTypes
from pathotyper.analysis.inputs import BiopsyRequest
from pathotyper.analysis.protocol import Protocol
from pathotyper.annotations import Annotation, read_annotations
from pathotyper.annotations.editing import renamed
from pathotyper.core import tables
from pathotyper.core.arrays import Bools
from pathotyper.errors import InputRejected
from pathotyper.slides import open_slide, slide_placement
from pathotyper.training.cells.site.listing import Entry
from pathotyper.training.cells.site.matching import NONE
from pathotyper.training.cells.site.naming import NO_CLASS, type_names
from pathotyper.training.cells.site.sampling import SlideSample, near_annotations, sample_slide
from pathotyper.training.cells.sufficiency import LEAST_SUBJECTS
from pathotyper.training.cells.trees import LabelledCells
from pathotyper.training.features import measured
from pathotyper.training.pairing import Say
from pathotyper.training.subjects import join_copies
from pathotyper.training.user_slides import naming

_MISSES_NAMED = 20


class Collection(NamedTuple):
    cells: LabelledCells
    types: list[str]
    at_random: Bools
    detection_recall: float
    slides: list[list[str]]
    """The hashes of each patient's."""


def read_entries(
    entries: Sequence[Entry], renames: Mapping[str, str], say: Say
) -> dict[Entry, list[Annotation]]:
    """Read the shapes of each slide that has annotations.

    A bad file is thus found before any slide is analysed.
    """
    uses = Counter(entry.file for entry in entries)
    drawn = {}
    for entry in entries:
        if entry.file and (shapes := _read(entry, entry.file, shared=uses[entry.file] > 1)):
            drawn[entry] = renamed(shapes, renames)
        else:
            say(f"{entry.slide.path}: left out, having no annotations")
    if (subjects := len({entry.subject for entry in drawn})) < LEAST_SUBJECTS:
        raise InputRejected(
            f"Cross-validation needs annotated slides of {LEAST_SUBJECTS} subjects, and there are "
            f"{subjects}. Name each file as its slide, list it in a manifest's column named "
            "annotations, or give one table of points as --annotations."
        )
    return drawn


def _read(entry: Entry, file: Path, shared: bool) -> list[Annotation]:
    mpp = None
    if file.suffix.lower() in tables.SUFFIXES:  # QuPath's measurements are in micrometres
        with naming(entry.slide.path), open_slide(entry.slide.path, entry.slide.mpp) as slide:
            mpp = slide.scenes[min(entry.scene or 0, len(slide.scenes) - 1)].extent.pixel_size.mpp
    with naming(file):
        if shared and mpp is None:
            raise InputRejected("Only a table of points can annotate several slides.")
        path = entry.slide.path
        name = path.name if shared else None
        return read_annotations(file, slide=name, mpp=mpp, placement=lambda: slide_placement(path))


def collect_cells(
    drawn: Mapping[Entry, Sequence[Annotation]],
    protocol: Protocol,
    all_random: bool,
    workers: int | None,
    say: Say,
) -> Collection:
    names = type_names(shape.class_name for shapes in drawn.values() for shape in shapes)
    if not names:
        raise InputRejected(NO_CLASS)
    types = sorted(set(names.values()), key=str.casefold)
    numbers: dict[str | None, int] = {given: types.index(name) for given, name in names.items()}
    entries, samples, hashes = list(drawn), {}, {}
    for place, workspace in measured(_analyses(drawn, protocol), protocol, workers):
        entry = entries[place]
        of_shapes = np.array([numbers.get(shape.class_name, NONE) for shape in drawn[entry]])
        with naming(entry.slide.path):
            samples[entry] = sample_slide(workspace, entry.scene, drawn[entry], of_shapes)
        hashes[entry] = workspace.analysis.slides[0].sha256
        say(_account(entry, samples[entry], types))

    # In an order that timing cannot change.
    kept = [entry for entry in entries if len(samples[entry].features.values)]
    if not kept:
        raise InputRejected("No annotation with a class lies on a nucleus.")
    matchings = [samples[entry].matching for entry in kept]
    labels = np.concatenate([each.labels for each in matchings])
    at_random = np.concatenate([each.unbiased | all_random for each in matchings])[labels != NONE]
    labels = labels[labels != NONE]
    features = [samples[entry].features for entry in kept]
    subjects = join_copies([entry.subject for entry in kept], ([hashes[entry]] for entry in kept))
    patients = np.unique_inverse(subjects).inverse_indices
    slides: list[list[str]] = [[] for _ in set(subjects)]
    for entry, patient in zip(kept, patients, strict=True):
        slides[patient].append(hashes[entry])
    table = Measures(features[0].names, np.vstack([each.values for each in features]))
    cells = LabelledCells(table, labels, patients.repeat([len(each.values) for each in features]))

    immune = [types.index(name) for name in ImmuneTypes._fields if name in types]
    missed = np.concatenate([m.missed.types[m.missed_unbiased | all_random] for m in matchings])
    found, lost = (int(np.isin(each, immune).sum()) for each in (labels[at_random], missed))
    return Collection(cells, types, at_random, (found + 1) / (found + lost + 1), slides)


def _analyses(
    drawn: Mapping[Entry, Sequence[Annotation]], protocol: Protocol
) -> Iterator[tuple[Path, Analysis]]:
    for entry, shapes in drawn.items():
        with naming(entry.slide.path):
            analysis = protocol.freeze(BiopsyRequest("", Biopsy(), (entry.slide,)))
        yield entry.slide.path, near_annotations(analysis, shapes)


def _account(entry: Entry, sample: SlideSample, types: Sequence[str]) -> str:
    matching, missed = sample.matching, sample.matching.missed
    lines = [f"{entry.slide.path}: {len(sample.features.values):,} cells labelled"]
    if complete := (matching.unbiased & (matching.labels != NONE)).sum():
        lines[0] += f", {complete:,} of them in fully labelled regions"
    places = shapely.get_coordinates(shapely.centroid(missed.shapes_um[:_MISSES_NAMED]))
    for (x, y), kind in zip(places / sample.pixel_size, missed.types, strict=False):
        lines.append(f"  {types[kind]} at ({x:.0f}, {y:.0f}) has no nucleus of its own")
    if len(missed.types) > _MISSES_NAMED:
        lines.append(f"  and {len(missed.types) - _MISSES_NAMED:,} more")
    return "\n".join(lines)
