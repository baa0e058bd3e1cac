"""Agreement between counts of the same images."""

import warnings

import numpy as np
from scipy import stats

from pathotyper.core.arrays import Floats
from pathotyper.training.metrics.icc import intraclass_correlations
from pathotyper.training.nuclei.outlines.measures import rounded


def compare_counts(found: Floats, labelled: Floats) -> dict[str, float | None]:
    """Return Pearson's r, a paired t-test over images, and the found total's excess in percent."""
    enough = len(found) > 2
    with warnings.catch_warnings(action="ignore"):  # of counts that are 0, or do not vary
        return {
            "excess_percent": rounded(100 * (found.sum() / labelled.sum() - 1)),
            "pearson_r": rounded(stats.pearsonr(found, labelled).statistic) if enough else None,
            "paired_t_p": rounded(stats.ttest_rel(found, labelled).pvalue) if enough else None,
        }


def intraclass_correlation(counts: Floats) -> float | None:
    """Return ICC(2,1) of (images, observers), the absolute agreement of one observer.

    It is as Shrout and Fleiss define it, and is None for one image or counts that do not vary.
    """
    if len(counts) < 2 or counts.var() == 0:
        return None
    with np.errstate(invalid="ignore", divide="ignore"):
        return rounded(intraclass_correlations(counts)["ICC(2,1)"].value)
