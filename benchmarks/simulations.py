"""Score the aggregate finder and the grouping of sections on simulated patterns.

    python -m benchmarks.simulations

It draws the patterns as the tests do, with seeds that the tests do not use.
"""

import itertools
from functools import partial

import numpy as np

from pathotyper.readouts.pathotype.aggregates import find_aggregates
from tests.readouts.pathotype.test_aggregates import detected, found_in
from tests.stages.reporting.test_sections import groups, lobed, one_aggregate, section, uneven
from tests.support.patterns import disc, landscape, modulated, scatter

SEEDS = range(5000, 5100)


def round_fragment(area_mm2: float):
    return disc(1000 * np.sqrt(area_mm2 / np.pi))


def right_grade(per_mm2, stroma_per_mm2: int, radial_count: int, grade: int, seed: int) -> bool:
    region = disc(radial_count / np.sqrt((13_000 if per_mm2 == "patchy" else per_mm2) / 1e6))
    found = found_in(disc(900), region, per_mm2, stroma_per_mm2, seed)
    return [aggregate.grade for aggregate in found] == [grade]


def random_call(per_mm2: int, share_found: float, area_mm2: float, seed: int) -> bool:
    fragment = round_fragment(area_mm2)
    centres = detected(scatter(fragment, per_mm2, seed), share_found)
    return bool(find_aggregates(centres, fragment, 0.8))


def patchy_call(per_mm2: int, log_sd: float, grade: int, seed: int) -> bool:
    fragment, hills = round_fragment(2), landscape(seed, 50)
    centres = modulated(
        fragment, lambda p: per_mm2 * np.exp(log_sd * hills(p) - log_sd**2 / 2), 19_000, seed
    )
    return any(a.grade >= grade for a in find_aggregates(detected(centres, 0.8), fragment, 0.8))


def grouped(radius_um: int, interior: str, seed: int) -> bool:
    density = uneven(seed) if interior == "uneven" else one_aggregate(radius_um / 3)
    outline = lobed(seed, radius_um)
    return groups([section(outline, density, 2 * seed + cut) for cut in (0, 1)]) == [0, 0]


def score(title: str, trial, *settings) -> None:
    print(f"\n{title}")
    for setting in itertools.product(*settings):
        arguments = [x for each in setting for x in (each if isinstance(each, tuple) else [each])]
        print(f"  {arguments}: {sum(map(partial(trial, *arguments), SEEDS))} of {len(SEEDS)}")


def main() -> None:
    score(
        "Right grade, by density, stroma, radial count and grade",
        right_grade,
        [7000, 10_000, 19_000, "patchy"],
        [200, 3000],
        [(8, 1), (14, 2), (26, 3)],
    )
    score(
        "Any aggregate in random infiltrate, by density, share found and area",
        random_call,
        [(4000, 0.8), (6000, 0.8), (8000, 0.8), (8000, 1)],
        [0.25, 2, 20],
    )
    score(
        "An aggregate in 2 mm² of patchy infiltrate, by density, SD of its log, and least grade",
        patchy_call,
        [3000, 6000],
        [0.25, 0.5],
        [1, 2],
    )
    score("Two sections grouped, by radius", grouped, [300, 600, 1200], ["uneven", "aggregate"])
    print("\nPieces found among 500 different fragments of radius 400 µm")
    for name, outline in {
        "discs": lambda _: disc(400),
        "lobed": partial(lobed, radius_um=400),
    }.items():
        pieces = groups([section(outline(seed), uneven(seed), seed) for seed in range(5000, 5500)])
        print(f"  {name}: {len(set(pieces))}")


if __name__ == "__main__":
    main()
