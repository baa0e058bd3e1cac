"""A round: fit the quick model, score every cell, and line up the next batches."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.store.cache import DiskCache
from pathotyper.server.labelling.draws import next_draws
from pathotyper.server.labelling.feature_cache import SceneCells, fingerprint, open_cells
from pathotyper.server.labelling.heat import HeatGrid
from pathotyper.server.labelling.records.jobs import JobInputs
from pathotyper.server.labelling.records.model_access import StoredModel
from pathotyper.server.labelling.records.places import Place
from pathotyper.server.labelling.records.round_results import Offer, Scoring, packed
from pathotyper.server.labelling.round_model import fit_round_model
from pathotyper.stages.process import Progress
from pathotyper.training.cells.batches import choose_batch
from pathotyper.training.cells.rounds import QuickModel, uncertainty

_BATCH = 16
_LINED_UP = 12 * _BATCH
"""Of each kind, for the whole study and for each site: enough for a dozen people at once."""
_CANDIDATES = 2000
"""Over all scenes, though each has enough to fill the line alone."""


class Candidates(NamedTuple):
    """A scene's most uncertain cells that have no label."""

    scene: SceneCells
    """With those cells alone."""
    doubt: Floats
    probabilities: Floats


def run_round(
    inputs: JobInputs, cache: DiskCache, progress: Progress
) -> tuple[list[Offer], list[Scoring], set[Place]]:
    """Fit the quick model, score every cell, and line up the next cells to label.

    Returns the cells to offer, each scene's scores, and the places of the labels that lie on no
    cell.
    """
    model, (quick, labels, _, columns) = inputs.model, fit_round_model(inputs, cache, progress)
    each = max(_LINED_UP, math.ceil(_CANDIDATES / max(len(labels), 1)))
    draws, candidates, scorings = [], [], []
    for done, source in enumerate(inputs.sources):
        progress("Scoring every cell", (1 + done / len(inputs.sources)) / 2)
        with open_cells(cache, source, columns) as scenes:
            seed = model.id + source.biopsy_id + fingerprint(source)
            draws += next_draws(seed, scenes, labels, _LINED_UP)
            for scene in scenes:
                if quick is None:
                    (first,) = scene.places(np.array([0]))
                    scorings.append(Scoring(first, len(scene.values), None, None))
                else:
                    scoring, best = _score(model, quick, scene, list(labels[scene.key]), each)
                    scorings.append(scoring)
                    candidates.append(best)

    draws.sort()
    offers = []
    for site in {""} | {source.site for source in inputs.sources if source.site}:
        seen = {source.biopsy_id for source in inputs.sources if site in ("", source.site)}
        drawn = [place for _, place in draws if place.biopsy in seen][:_LINED_UP]
        offers += [Offer(place, "random", site, rank) for rank, place in enumerate(drawn)]
        unsure = _line_up([each for each in candidates if each.scene.key[0] in seen])
        for rank, (place, odds) in enumerate(unsure):
            guess = model.type_number(model.type_names[odds.argmax()])
            offers.append(Offer(place, "uncertain", site, rank, guess, round(float(odds.max()), 3)))
    found = {label.place for own in labels.values() for label in own.values()}
    return offers, scorings, {label.place for label in inputs.labels} - found


def _score(
    model: StoredModel, quick: QuickModel, scene: SceneCells, labelled: list[int], count: int
) -> tuple[Scoring, Candidates]:
    probabilities = quick.probabilities(scene.values)
    doubt = uncertainty(probabilities, model.strategy)
    mean = float(doubt.mean())
    doubt[labelled] = 0
    grid = HeatGrid(scene.extent, *scene.extent.pixel_size.um_to_slide(scene.centres_um).T)
    heat, hottest = grid.mean(100 * doubt, "%"), grid.hottest(doubt)
    open_rows = np.delete(np.arange(len(doubt)), labelled)
    rows = open_rows[_greatest(doubt[open_rows], count)]
    few = scene._replace(centres_um=scene.centres_um[rows], values=scene.values[rows])
    (place,) = scene.places(np.array([hottest]))
    return (
        Scoring(place, len(doubt), mean, packed(heat)),
        Candidates(few, doubt[rows], probabilities[rows]),
    )


def _greatest(values: Floats, count: int) -> Ints:
    return (
        np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    )


def _line_up(candidates: Sequence[Candidates]) -> Iterator[tuple[Place, Floats]]:
    """Batch after batch, so that each is spread over the slides, whoever gets it."""
    if not candidates:
        return
    doubt = np.concatenate([each.doubt for each in candidates])
    values = np.vstack([each.scene.values for each in candidates])
    scenes = np.repeat(np.arange(len(candidates)), [len(each.doubt) for each in candidates])
    rows = np.arange(len(scenes)) - np.searchsorted(scenes, scenes)
    available = np.ones(len(doubt), bool)
    for _ in range(_LINED_UP // _BATCH):
        for chosen in choose_batch(doubt, scenes, values, available, _BATCH):
            available[chosen] = False
            own, row = candidates[scenes[chosen]], rows[chosen]
            yield own.scene.places(np.array([row]))[0], own.probabilities[row]
