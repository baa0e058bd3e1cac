"""Score the guided count, with public labels in the pathologist's place.

    python -m benchmarks.guided_count DATA [--only starter] [--model BUNDLE]

It analyses the test patients of NuCLS and CoNIC, resamples their nuclei into a biopsy for each
plasma share, and counts that biopsy many times. A nucleus that nobody marked is "not a cell".
"""

import argparse
from pathlib import Path

import numpy as np

from pathotyper.analysis.count_result import Answer
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.readouts.pathotype.count.betting import BEATEN, log_growth
from pathotyper.readouts.pathotype.count.effort import cells_to_decide
from pathotyper.readouts.pathotype.count.estimate import estimate_count
from pathotyper.readouts.pathotype.count.sampling import MOST_CELLS, SCREEN_CELLS
from pathotyper.training.evaluation import analysed_cells
from pathotyper.training.public.cell_labels import CLASSES, SOURCES, UNTYPED, match_labels
from pathotyper.training.public.datasets import list_fields
from tests.support.counts import THRESHOLD_PERCENT, counts_of, misleading, simulated

CELLS = 50_000
PERCENTS = (0.2, 0.3, 0.8, 2, 5)
FIXED_CELLS = 500


def hesitant(truth, rng):
    """Cannot tell one plasma cell in five, and one other cell in a thousand."""
    unsure = rng.random(len(truth)) < np.where(truth == Answer.PLASMA, 0.2, 0.001)
    return np.where(unsure, Answer.CANNOT_TELL, truth)


ROWS = {
    "good": lambda truth, starter, rng: (truth, simulated(truth, 0.8, rng)),
    "starter": lambda truth, starter, rng: (truth, starter),
    "random": lambda truth, starter, rng: (truth, np.zeros(len(truth))),
    "misleading": lambda truth, starter, rng: (truth, misleading(truth, rng)),
    "hesitant": lambda truth, starter, rng: (hesitant(truth, rng), simulated(truth, 0.8, rng)),
}
"""Each gives the reviewer's answer for every cell, and the model's plasma probability."""


def labelled_nuclei(data: Path, models: list[Path], workers: int | None):
    """The labels' answer for each nucleus that was found, and the classifier's probability."""
    answers, probabilities = [], []
    fields = list_fields(data, "test", sources=SOURCES)
    for field, cells in analysed_cells(fields, choose_protocol(models=models), workers):
        found, unmarked, _ = match_labels(field, cells[["x", "y"]].to_numpy())
        typed = np.where(found == CLASSES.index("plasma"), Answer.PLASMA, Answer.OTHER)
        scored = (found != UNTYPED) | unmarked
        answers.append(np.where(unmarked, Answer.NOT_A_CELL, typed)[scored])
        probabilities.append(cells["probability_plasma"].to_numpy()[scored])
    return np.concatenate(answers), np.concatenate(probabilities)


def resample(answers, percent: float, rng):
    """Indices for `CELLS` true cells, and for as many false detections as the labels have."""
    plasma, false = round(CELLS * percent / 100), np.mean(answers == Answer.NOT_A_CELL)
    sizes = {
        Answer.PLASMA: plasma,
        Answer.OTHER: CELLS - plasma,
        Answer.NOT_A_CELL: round(CELLS * false / (1 - false)),
    }
    return np.concatenate([rng.choice(np.flatnonzero(answers == a), n) for a, n in sizes.items()])


def score(answers, probabilities, percent: float, trials: int, rng) -> list[str]:
    rows = []
    for draws, given in counts_of(answers, probabilities, trials, rng):
        stop = cells_to_decide(draws, given, THRESHOLD_PERCENT)
        share = estimate_count(draws, given[:stop], THRESHOLD_PERCENT)
        looks = [
            log_growth(draws, given, percent / 100, s, SCREEN_CELLS) for s in ("above", "below")
        ]
        rows.append(
            (
                stop or np.inf,
                share.interval[0] <= percent <= share.interval[1],
                np.max(looks) < BEATEN,
                bool(stop)
                and (share.percent >= THRESHOLD_PERCENT) != (percent >= THRESHOLD_PERCENT),
                estimate_count(draws, given[:FIXED_CELLS], THRESHOLD_PERCENT).percent,
                share.percent,
            )
        )
    stops, *rates, fixed, stopped = np.array(rows).T
    median = np.quantile(stops, 0.5, method="higher")
    return [
        f"{median:,.0f}" if np.isfinite(median) else f"over {MOST_CELLS:,}",
        *(f"{100 * rate.mean():.1f}%" for rate in rates),
        *(f"{estimates.mean():.2f}%" for estimates in (fixed, stopped)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=ROWS)
    parser.add_argument("--model", type=Path, action="append", default=[])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    answers, starter = labelled_nuclei(options.data, options.model, options.workers)
    print("Nuclei:", {answer.name: int(np.sum(answers == answer)) for answer in Answer}, "\n")
    columns = "Model|Share|Median cells|Held at the stop|Held at every look|Wrong side"
    columns += f"|Mean at {FIXED_CELLS} cells|Mean at the stop"
    print("|", columns.replace("|", " | "), "|\n" + "| --- " * 8 + "|")
    for name in [options.only] if options.only else ROWS:
        for percent in PERCENTS:
            rng = np.random.default_rng(0)
            cells = resample(answers, percent, rng)
            given, probabilities = ROWS[name](answers[cells], starter[cells], rng)
            figures = score(given, probabilities, percent, options.trials, rng)
            print("|", " | ".join([name, f"{percent:g}%", *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
