"""Cross-validation that never parts a subject."""

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Ints


def subject_folds(classes: Ints, subjects: Ints, count: int, seed: int = 0) -> Ints:
    """Each row's fold. Subjects are dealt out by their rarest class, so every fold gets its share.

    scikit-learn's `StratifiedGroupKFold` balances rows and not subjects, and is slow for thousands.
    """
    rarity = np.argsort(np.argsort(np.bincount(classes)))[classes]
    strata = pd.Series(rarity).groupby(subjects).min()
    dealt = strata.sample(frac=1, random_state=seed).sort_values(kind="stable")
    return np.asarray(dealt.index.get_indexer(pd.Index(subjects)) % count)
