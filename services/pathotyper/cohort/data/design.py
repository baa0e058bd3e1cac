"""Columns of any kind as the inputs of a regression."""

import numpy as np
import pandas as pd

from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.errors import InputRejected

_MOST_LEVELS = 50


def design_matrix(frame: pd.DataFrame) -> pd.DataFrame:
    """Return numbers as they are, and a 0/1 column for each category but the first.

    Gaps stay NaN.
    """
    columns = {}
    for name, column in frame.items():
        if not is_categorical(column):
            columns[name] = column
        elif len(levels := column.cat.categories) > _MOST_LEVELS:
            raise InputRejected(f"{name} holds {len(levels):,} different words, as an id would.")
        else:
            for level in levels[1:]:
                indicator = (column == level).astype(float).where(column.notna())
                columns[f"{name}: {level} vs {levels[0]}"] = indicator
    return pd.DataFrame(columns, frame.index)


def check_terms(terms: pd.DataFrame) -> None:
    """Refuse a term that adds nothing to those before it."""
    centred = (terms - terms.mean()).to_numpy()
    _, triangle = np.linalg.qr(centred)
    own = np.zeros(terms.shape[1])
    own[: len(triangle)] = np.abs(triangle.diagonal())
    if (redundant := own <= 1e-8 * np.linalg.norm(centred, axis=0)).any():
        raise InputRejected(
            f"{terms.columns[redundant][0]} never varies, or follows from the terms before it. "
            "Leave it out of --covariates."
        )
