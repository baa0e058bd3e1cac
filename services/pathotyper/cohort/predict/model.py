"""One model's held-out scores, by row and by sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.output.frames import join_columns
from pathotyper.cohort.predict.elastic_net import HeldOut, Rows
from pathotyper.cohort.roc import RocArea, area_under_roc, mean_area, roc_points
from pathotyper.core.arrays import Bools, Floats

_VARIANCE_FACTOR = 2
"""DeLong's variance takes the scores as fixed. In cross-validation each of two subjects trains the
model that scores the other, so a chance likeness between them counts twice."""


@dataclass(frozen=True)
class Model:
    outcomes: pd.Series
    rows: Rows
    features: list[str]
    held_out: HeldOut

    @cached_property
    def sample_scores(self) -> pd.DataFrame:
        return self._row_scores.groupby(self.rows.samples).mean()

    @property
    def area(self) -> RocArea:
        return mean_area(list(self._areas.values()))

    def numbers(self) -> Row:
        by_class = [
            {"class": name, "n": self._truth(name).sum(), "auroc": a.value, "interval": a.interval}
            for name, a in self._areas.items()
        ]
        coefficients = self.held_out.coefficients
        means, kept = coefficients.mean(axis=0), np.count_nonzero(coefficients, axis=0)
        features = [
            {"feature": feature, "class": name, "coefficient": means[i, j], "folds": kept[i, j]}
            for i, name in enumerate(self._areas)
            for j, feature in enumerate(self.features)
        ]
        features.sort(key=lambda row: -abs(row["coefficient"]))
        area = self.area
        return {
            "auroc": area.value,
            "interval": area.interval,
            "by_class": by_class,
            "features": features,
        }

    def curves(self, label: str = "") -> dict[str, tuple[Floats, Floats]]:
        return {
            f"{label or f'{self.outcomes.name} {name}'}, AUROC {area.value:.2f}": roc_points(
                self._truth(name), self._scores(name)
            )
            for name, area in self._areas.items()
        }

    def row_table(self, context: pd.DataFrame) -> pd.DataFrame:
        """Return each row's `context`, fold and scores, and the features that explain them."""
        names = np.array([*self.features, ""])[self.held_out.explaining]
        reasons = pd.DataFrame(names).rename(columns=lambda i: f"explained_by_{i + 1}")
        added = _with_call(self._row_scores).assign(fold=self.held_out.folds + 1).join(reasons)
        return join_columns(context.reset_index(drop=True), added)

    def sample_table(self, context: pd.DataFrame) -> pd.DataFrame:
        """Return each sample's scores, with the columns of `context` that do not vary in it."""
        samples = context.groupby(self.rows.samples)
        steady = samples.first().loc[:, (samples.nunique() == 1).all()]
        return join_columns(steady, _with_call(self.sample_scores).assign(rows=samples.size()))

    @property
    def _row_scores(self) -> pd.DataFrame:
        return pd.DataFrame(self.held_out.scores, columns=self.outcomes.cat.categories)

    @cached_property
    def _samples(self) -> Rows:
        return self.rows.take(np.unique(self.rows.samples, return_index=True)[1])

    @cached_property
    def _areas(self) -> dict[str, RocArea]:
        """Of each class against the rest. Of two classes, only of the second."""
        names, subjects = list(self.sample_scores.columns), pd.Series(self._samples.subjects)
        areas = {}
        for name in names[1:] if len(names) == 2 else names:
            value, influences = area_under_roc(self._truth(name), self._scores(name), subjects)
            areas[name] = RocArea(value, influences * np.sqrt(_VARIANCE_FACTOR))
        return areas

    def _truth(self, name: str) -> Bools:
        return np.asarray(self._samples.classes == self.sample_scores.columns.get_loc(name))

    def _scores(self, name: str) -> Floats:
        return self.sample_scores[name].to_numpy().round(9)


def _with_call(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.add_prefix("score_").round(6).assign(predicted=scores.idxmax(axis=1))
