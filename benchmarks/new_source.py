"""Lymphocyte F1 on one public set, from trees that learnt from the other alone.

    python -m benchmarks.new_source DATA

The nucleus network learnt types from both sets. Only the trees that do not read its activations
meet a truly new source.
"""

import sys
from pathlib import Path

import numpy as np

from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES
from pathotyper.stages.classification.classifier import margins
from pathotyper.training.cells.calibration import confusion_by_patient, f1_scores
from pathotyper.training.cells.trees import fit_committees, fit_trees
from pathotyper.training.metrics.intervals import with_interval
from pathotyper.training.public.cell_labels import CLASSES, SOURCES
from tools.starters.cells import collect, collect_lessons, feature_protocol


def lymphocyte_f1(trees, cells):
    called = margins(trees, cells.features).argmax(axis=1)
    tables = confusion_by_patient(cells.labels, called, cells.patients, len(CLASSES))
    f1 = with_interval(lambda some: f1_scores(np.sum(some, 0))[CLASSES.index("lymphocyte")], tables)
    return "{:.2f} ({:.2f}–{:.2f})".format(f1["value"], *f1["interval"])


def main(data):
    print("| Left out | With activations | Shape, stain and neighbours alone |")
    print("| --- | --- | --- |")
    protocol = feature_protocol([])
    for new, known in (SOURCES, SOURCES[::-1]):
        taught = collect_lessons(data, protocol, None, [known])
        unseen = collect(data, "test", protocol, None, [new]).cells
        by_eye = fit_trees(taught[-1], len(CLASSES), among=MEASURE_NAMES + CONTEXT_NAMES)
        both = fit_committees(taught, len(CLASSES))
        print(f"| {new} | {lymphocyte_f1(both, unseen)} | {lymphocyte_f1(by_eye, unseen)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
