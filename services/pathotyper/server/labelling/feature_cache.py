"""The features that the rounds read: one flat file for each scene, in the disk cache."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pathotyper.analysis import Workspace
from pathotyper.analysis.cells import Context, Measures, Nuclei
from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.schema import Record
from pathotyper.core.store.cache import DiskCache
from pathotyper.geometry import Extent
from pathotyper.server.labelling import FEATURES
from pathotyper.server.labelling.anchors import SceneKey, places_at
from pathotyper.server.labelling.exclusion import counted_in, excluded_fragments
from pathotyper.server.labelling.records.places import Place
from pathotyper.server.labelling.records.sources import SourceAnalysis
from pathotyper.stages.classification.classifier import feature_columns, select
from pathotyper.training.cells.rounds import round_columns

_INDEX = "index.json"
_FORMAT = 2
"""Of these files. The cache outlasts an upgrade."""


class SceneCells(NamedTuple):
    key: SceneKey
    extent: Extent
    centres_um: Floats
    values: Floats
    """Mapped from disk."""

    def places(self, rows: Ints) -> list[Place]:
        return places_at(self.key, self.centres_um[rows], self.extent.pixel_size)


class _Index(Record):
    names: list[str]
    scenes: list[tuple[int, int, Extent]]
    """Of those that have cells: the slide, the scene and its extent."""


def fingerprint(source: SourceAnalysis) -> str:
    """Return a hash that changes with an analysis's nuclei, their measures and the exclusions.

    It does not change with the classifier.
    """
    workspace = source.workspace
    keys = [
        (workspace.key(Measures, slide), [f.number for f in excluded_fragments(workspace, slide)])
        for slide in range(len(workspace.analysis.slides))
    ]
    return hashlib.sha256(repr(keys).encode()).hexdigest()[:32]


def shared_columns(cache: DiskCache, sources: Iterable[SourceAnalysis]) -> list[str]:
    """Return the features that all have: a later release, or another panel, may measure more."""
    each = []
    for source in sources:
        with _cached(cache, source) as (_, index):
            each += [index.names] if index.scenes else []
    shared = set.intersection(*map(set, each)) if each else set()
    return [name for names in each[:1] for name in names if name in shared]


@contextmanager
def open_cells(
    cache: DiskCache, source: SourceAnalysis, columns: Sequence[str]
) -> Iterator[list[SceneCells]]:
    """Yield a biopsy's scenes, with these of its features."""
    with _cached(cache, source) as (folder, index):
        scenes = []
        for slide, scene, extent in index.scenes:
            centres_um = np.load(folder / f"{slide}-{scene}.npy")
            values = np.memmap(folder / f"{slide}-{scene}.f32", np.float32, "r")
            table = np.asarray(values).reshape(len(centres_um), -1)
            if list(columns) != index.names:
                table = select(Measures(tuple(index.names), table), columns)
            scenes.append(SceneCells((source.biopsy_id, slide, scene), extent, centres_um, table))
        yield scenes


@contextmanager
def _cached(cache: DiskCache, source: SourceAnalysis) -> Iterator[tuple[Path, _Index]]:
    """Yield a biopsy's files. The first call gathers them from the stored blocks."""
    name = f"{FEATURES}-{source.biopsy_id}-{fingerprint(source)}-{_FORMAT}"
    with cache.fetch(name, partial(_gather, source.workspace)) as folder:
        yield folder, _Index.model_validate_json((folder / _INDEX).read_bytes())


def _gather(workspace: Workspace, folder: Path) -> None:
    index = []
    names: Sequence[str] = ()
    for slide in range(len(workspace.analysis.slides)):
        for scene, survey in enumerate(workspace.survey(slide).scenes):
            centres_um, counted = [], counted_in(workspace, slide, scene)
            with (folder / f"{slide}-{scene}.f32").open("wb") as file:
                for block in survey.blocks:
                    nuclei = workspace.load(Nuclei, slide, block)
                    if len(nuclei) and (kept := counted(nuclei.centres_um)).any():
                        measures = workspace.load(Measures, slide, block)
                        alone = Context((), np.empty((len(nuclei), 0)))
                        table = feature_columns(nuclei.activations, measures, alone)
                        names = round_columns(table.names)
                        file.write(select(table, names)[kept].tobytes())
                        centres_um.append(nuclei.centres_um[kept])
            if centres_um:
                np.save(folder / f"{slide}-{scene}.npy", np.concatenate(centres_um))
                index.append((slide, scene, survey.extent))
    (folder / _INDEX).write_text(_Index(names=list(names), scenes=index).model_dump_json())
