"""Scoring what `analyze` writes against a user's outlines."""

import itertools
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from pathotyper.analysis import Biopsy
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.protocol import Protocol
from pathotyper.core.tables import header_key
from pathotyper.errors import InputRejected
from pathotyper.geometry import Extent
from pathotyper.training.evaluation import analysed_tables
from pathotyper.training.nuclei.outlines.agreement import compare_counts, intraclass_correlation
from pathotyper.training.nuclei.outlines.drawings import centred_in, paint
from pathotyper.training.nuclei.outlines.listing import OutlinedImage
from pathotyper.training.nuclei.outlines.measures import Draws, draw_scores, summarised
from pathotyper.training.nuclei.outlines.patches import Cells, class_names, read_patches
from pathotyper.training.nuclei.outlines.splits import unseen
from pathotyper.training.nuclei.outlines.tallies import tally
from pathotyper.training.user_slides import only_scene

_MAX_GROUPS = 12


class _Row(NamedTuple):
    image: OutlinedImage
    counts: Counter[str]


_Pair = tuple[str | None, str]
"""Whose cells are scored, with None for the model, and against whose."""


def score_outlined(
    listed: Sequence[OutlinedImage], protocol: Protocol, by: Sequence[str], workers: int | None
) -> dict[str, Any]:
    """Score the model on the images that it has not seen, pooled over their cells."""
    images = unseen(listed, protocol.models.nuclei.manifest.learnt_from)
    if not images:
        raise InputRejected(
            "The model learnt from every one of these subjects, so a score would flatter it. "
            "Outline images of other subjects."
        )
    for column in by:
        _check_grouping(images, column)
    extents, drawn, requests = [], Counter[str](), []
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as scratch:
        for number, image in enumerate(images):
            with only_scene(image.path, image.mpp) as scene:
                extents.append(scene.extent)
            boxes = []
            for patch in read_patches(image, extents[-1]):
                boxes.append(shapely.box(*patch.box))
                drawn.update(patch.reference.named())
            # Of a whole slide, only the outlined parts are analysed.
            roi = Path(scratch, f"{number}.geojson")
            roi.write_text(shapely.to_geojson(shapely.union_all(boxes)), encoding="utf-8")
            slide = SlideRequest(image.path, image.mpp, roi)
            requests.append(BiopsyRequest(str(number), Biopsy(), (slide,)))
        tables = list(analysed_tables(requests, protocol, workers))

    classes = _scored_classes(class_names(drawn), tables)
    rows: dict[_Pair, list[_Row]] = defaultdict(list)
    references = []
    for image, extent, table in zip(images, extents, tables, strict=True):
        tallies = dict(_tallies(image, extent, table, classes))
        for pair, counts in tallies.items():
            rows[pair].append(_Row(image, counts))
        references.append(_Row(image, tallies[None, next(iter(image.layers))]))
    scores = {"images_seen_in_training": len(listed) - len(images)} | _scores(references, classes)
    if by:
        scores["by"] = {column: _compared(references, column, classes) for column in by}
    if any(first is not None for first, _ in rows):
        scores |= _observers(rows, classes)
    return scores


def _scored_classes(drawn: Sequence[str], tables: Sequence[pd.DataFrame]) -> Sequence[str]:
    """The outlines' classes, unless the analysis knows none of them."""
    columns = {column.casefold() for table in tables for column in table.columns}
    known = any(f"probability_{name}".casefold() in columns for name in drawn)
    return drawn if len(drawn) > 1 and known else ()


def _tallies(
    image: OutlinedImage, extent: Extent, table: pd.DataFrame, classes: Sequence[str]
) -> Iterator[tuple[_Pair, Counter[str]]]:
    outlines, types = shapely.from_wkb(table["outline"].to_numpy()), table["cell_type"].tolist()
    sums: dict[_Pair, Counter[str]] = defaultdict(Counter)
    for patch in read_patches(image, extent):
        everyone = [(None, Cells(paint(outlines, patch.box), types)), *patch.by_observer.items()]
        counted = {
            name: cells._replace(instances=centred_in(cells.instances, patch.complete))
            for name, cells in everyone
        }
        for first, second in itertools.combinations(counted, 2):
            assert second is not None
            counts = tally(counted[first], counted[second], classes, extent.pixel_size.mpp)
            sums[first, second].update(counts)
    yield from sums.items()


def _draws(rows: Sequence[_Row], classes: Sequence[str]) -> Draws:
    tallies = pd.DataFrame([row.counts for row in rows], index=[row.image.unit for row in rows])
    return draw_scores(tallies.groupby(level=0).sum(), classes)


def _scores(rows: Sequence[_Row], classes: Sequence[str]) -> dict[str, Any]:
    found, labelled = (np.array([r.counts[side] for r in rows]) for side in ("found", "labelled"))
    return {
        "images": len(rows),
        "subjects": len({row.image.unit for row in rows}),
        "cells": {"labelled": int(labelled.sum()), "found": int(found.sum())}
        | compare_counts(found, labelled),
    } | summarised(_draws(rows, classes))


def _check_grouping(images: Sequence[OutlinedImage], column: str) -> None:
    values = {image.columns.get(header_key(column), "").casefold() for image in images}
    if "" in values:
        raise InputRejected(f"--by {column} needs a table that gives it for every image.")
    if len(values) > _MAX_GROUPS:
        raise InputRejected(f"--by {column} makes more than {_MAX_GROUPS} groups.")


def _compared(rows: Sequence[_Row], column: str, classes: Sequence[str]) -> dict[str, Any]:
    groups: dict[str, list[_Row]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for row in rows:
        value = row.image.columns[header_key(column)]
        groups[spellings.setdefault(value.casefold(), value)].append(row)
    draws = {name: _draws(members, classes) for name, members in groups.items()}
    return {
        "groups": {name: _scores(members, classes) for name, members in groups.items()},
        "differences": {
            f"{first} - {second}": summarised(draws[first], less=draws[second])
            for first, second in itertools.combinations(groups, 2)
        },
    }


def _observers(rows: dict[_Pair, list[_Row]], classes: Sequence[str]) -> dict[str, Any]:
    of_model = {second: some for (first, second), some in rows.items() if first is None}

    def counts(side: str) -> pd.DataFrame:
        """Return each observer's counts in the images that all of them outlined."""
        columns = {n: {r.image.path: r.counts[side] for r in some} for n, some in of_model.items()}
        return pd.DataFrame(columns).dropna()

    labelled, found = counts("labelled").to_numpy(), counts("found").to_numpy()
    return {
        "observers": {name: _scores(some, classes) for name, some in of_model.items()},
        "between_observers": {
            f"{first} against {second}": _scores(some, classes)
            for (first, second), some in rows.items()
            if first is not None
        },
        "counts": {
            "images": len(labelled),
            "observers_icc": intraclass_correlation(labelled),
            "against_their_mean": compare_counts(found[:, 0], labelled.mean(axis=1)),
        },
    }
