"""Score the grouping of sections on simulated patterns.

    python -m benchmarks.simulations

It draws the patterns as the tests do, with seeds that the tests do not use.
"""

import itertools
from functools import partial

from tests.stages.reporting.test_sections import groups, lobed, one_aggregate, section, uneven
from tests.support.patterns import disc

SEEDS = range(5000, 5100)


def grouped(radius_um: int, interior: str, seed: int) -> bool:
    density = uneven(seed) if interior == "uneven" else one_aggregate(radius_um / 3)
    outline = lobed(seed, radius_um)
    return groups([section(outline, density, 2 * seed + cut) for cut in (0, 1)]) == [0, 0]


def score(title: str, trial, *settings) -> None:
    print(f"\n{title}")
    for setting in itertools.product(*settings):
        print(f"  {list(setting)}: {sum(map(partial(trial, *setting), SEEDS))} of {len(SEEDS)}")


def main() -> None:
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
