"""Statistics of one measure over each cell's neighbours."""

import math
from collections.abc import Collection

import numpy as np

from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.kernels import kernel
from pathotyper.features import SUMMARIES
from pathotyper.stages.features.neighbours import MOST_NEIGHBOURS, Neighbours

ENTROPY_BINS = 8
_ROUNDING = 1e-4
"""A spread below this is the rounding of equal values, from which no ratio is taken."""


def summarise(values: Floats, neighbours: Neighbours, wanted: Collection[str]) -> dict[str, Floats]:
    """Return the `wanted` summaries of `values`, which has an entry for every cell.

    NaNs are left out.
    """
    own = values[: len(neighbours.rows)]
    return _summaries(own, values, neighbours.rows, neighbours, wanted)


def summarise_angles(
    angles_deg: Floats, neighbours: Neighbours, wanted: Collection[str]
) -> dict[str, Floats]:
    """Summarise the acute angle between each axis and the neighbours' mean axis."""
    rows = neighbours.rows
    # Doubling makes 0° and 180° one direction. The added 0 is what a row of -1 picks.
    doubled = np.append(np.exp(2j * np.radians(angles_deg)), 0)
    mean_deg = np.angle(doubled[rows].sum(axis=1), deg=True) / 2

    def acute(turn_deg: Floats) -> Floats:
        return np.asarray(np.abs(turn_deg - 180 * np.rint(turn_deg / 180)))

    own = acute(angles_deg[: len(rows)] - mean_deg)
    around = acute(angles_deg[rows] - mean_deg[:, None]).ravel()
    return _summaries(own, around, np.arange(rows.size).reshape(rows.shape), neighbours, wanted)


def _summaries(
    own: Floats, values: Floats, rows: Ints, neighbours: Neighbours, wanted: Collection[str]
) -> dict[str, Floats]:
    out = np.full((6, len(own)), np.nan)
    work = np.empty(MOST_NEIGHBOURS), np.zeros(ENTROPY_BINS, np.int64)
    _describe(values, rows, neighbours.counts, "iqr" in wanted, "entropy" in wanted, *work, out)
    mean, sd, skew, kurtosis, iqr, entropy = out
    zscore = (own - mean) / np.where(sd > _ROUNDING, sd, np.nan)
    difference = (own - mean) / np.maximum(np.abs(own) + np.abs(mean), _ROUNDING)
    sem = sd / np.sqrt(np.clip(neighbours.spacing["count"], 1, MOST_NEIGHBOURS))
    columns = mean, sd, skew, kurtosis, zscore, difference, iqr, sem, entropy
    return {name: c for name, c in zip(SUMMARIES, columns, strict=True) if name in wanted}


@kernel
def _describe(
    values: Floats,
    rows: Ints,
    counts: Ints,
    with_iqr: bool,
    with_entropy: bool,
    sample: Floats,
    bins: Ints,
    out: Floats,
) -> None:
    for cell in range(len(rows)):
        count, total = 0, 0.0
        for place in range(counts[cell]):
            value = values[rows[cell, place]]
            if not math.isnan(value):
                sample[count] = value
                total += value
                count += 1
        mean = out[0, cell] = total / count
        if count < 2:
            continue
        second = third = fourth = 0.0
        for i in range(count):
            deviation = sample[i] - mean
            square = deviation * deviation
            second += square
            third += square * deviation
            fourth += square * square
        out[1, cell] = math.sqrt(second / (count - 1))
        varies = out[1, cell] > _ROUNDING
        if varies:
            out[2, cell] = third / (second * math.sqrt(second / count))
            out[3, cell] = fourth * count / (second * second) - 3

        if with_entropy:
            low = high = mean
            for i in range(count):
                low, high = min(low, sample[i]), max(high, sample[i])
            # The slack keeps the greatest value in the last bin, and values on a regular scale
            # off the bins' edges, where rounding would decide.
            scale = (ENTROPY_BINS - 0.001) / (high - low) if varies else 0.0
            for i in range(count):
                bins[int((sample[i] - low) * scale)] += 1
            entropy = 0.0
            for i in range(ENTROPY_BINS):
                if bins[i]:
                    entropy -= bins[i] / count * math.log2(bins[i] / count)
                    bins[i] = 0
            out[5, cell] = entropy

        if with_iqr:
            for i in range(1, count):
                value, j = sample[i], i
                while j > 0 and sample[j - 1] > value:
                    sample[j] = sample[j - 1]
                    j -= 1
                sample[j] = value
            i, part = (count - 1) // 4, (count - 1) % 4 / 4
            j = count - 1 - i
            outer, inner = sample[j] - sample[i], sample[j - 1] - sample[i + 1]
            out[4, cell] = (1 - part) * outer + part * inner
