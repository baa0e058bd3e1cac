"""Can some columns predict an outcome in subjects that the model has not seen?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import with_reference
from pathotyper.cohort.data.design import design_matrix
from pathotyper.cohort.data.repeats import prefer_signed, unit_codes
from pathotyper.cohort.data.subjects import SPECIMEN
from pathotyper.cohort.figures.curves import draw_bars, draw_rocs
from pathotyper.cohort.output.findings import CohortReport, Drawing, Row, Section
from pathotyper.cohort.output.frames import write_frame
from pathotyper.cohort.output.wording import estimate_text, number_text, p_text
from pathotyper.cohort.predict.elastic_net import Rows, cross_predict
from pathotyper.cohort.predict.model import Model
from pathotyper.cohort.predict.tiles import explain_tiles
from pathotyper.cohort.roc import compare_areas
from pathotyper.errors import InputRejected
from pathotyper.training.splits import FOLDS

_MOST_CLASSES = 20
_MOST_SHOWN = 20


def predict(
    data: Dataset,
    outcome: str,
    features: Sequence[str],
    against: Sequence[str] = (),
    control: str | None = None,
) -> CohortReport:
    """Fit on rows, split by subject, and score each sample by the mean of its rows.

    A second model on the columns `against` is compared with the first by DeLong's test.
    """
    outcomes = data.complete(data.categories(outcome)).iloc[:, 0]
    chosen = {"model": features, "against": against} if against else {"model": features}
    columns = {name: _features(data, patterns, outcomes) for name, patterns in chosen.items()}
    for name, frame in columns.items():
        usable = data.evaluable(frame)
        usable = data.without(usable, usable.isna().all(axis=1), f"no {', '.join(chosen[name])}")
        outcomes = outcomes[outcomes.index.isin(usable.index)]
    if outcomes.empty:
        raise InputRejected(f"No row has both {outcomes.name} and a feature that can be used.")
    outcomes = prefer_signed(data, outcomes.to_frame()).iloc[:, 0]
    outcomes = with_reference(outcomes.cat.remove_unused_categories(), control)
    rows = _rows(data, outcomes)
    models = {}
    for name, frame in columns.items():
        inputs = design_matrix(frame.loc[outcomes.index])
        if gaps := int(frame.loc[outcomes.index].isna().to_numpy().sum()):
            data.remarks.note(f"{gaps:,} missing values of features take the training rows’ mean.")
        if not (inputs.nunique() > 1).any():
            raise InputRejected(f"None of {', '.join(chosen[name])} varies from row to row.")
        held_out = cross_predict(inputs.to_numpy(np.float32), rows)
        models[name] = Model(outcomes, rows, list(inputs.columns), held_out)

    model, classes = models["model"], list(outcomes.cat.categories)
    counts = {"rows": len(outcomes), "samples": len(model.sample_scores)}
    counts["subjects"] = len(np.unique(rows.subjects))
    target = f"{classes[1]} against {classes[0]}" if len(classes) == 2 else "mean over the classes"
    summary = [
        f"{outcomes.name} ({target}): the cross-validated AUROC is "
        f"{estimate_text(model.area.value, model.area.interval)}, in {counts['samples']:,} samples "
        f"from {counts['subjects']:,} subjects."
    ]
    numbers: Row = {"outcome": outcomes.name, "classes": classes, **counts, **model.numbers()}
    tables = {"AUROC of each class against the rest": numbers["by_class"]}
    curves = model.curves()
    if other := models.get("against"):
        test = compare_areas(model.area, other.area)
        numbers |= {"against": other.numbers(), "delong": test}
        tables["DeLong’s test of the two models"] = [test]
        summary.append(
            f"With {', '.join(against)} it is {number_text(other.area.value)}. The difference is "
            f"{estimate_text(test['difference'], test['interval'])}, DeLong {p_text(test['p'])}."
        )
        if len(classes) == 2:
            curves = model.curves(", ".join(features)) | other.curves(", ".join(against))
    text = (
        f"Logistic regression with an elastic net, half L1. Subjects are split into {FOLDS} folds, "
        "and each fold is scored by a model that was scaled, tuned and fitted without it. The "
        "classes weigh the same, so a score is not a probability in this cohort. Intervals and "
        "tests take twice DeLong’s variance, since the subjects that are scored also train the "
        "other folds."
    )
    roc = Drawing("roc", "ROC curves of held-out samples.", partial(draw_rocs, curves=curves))
    sections = [Section("Held-out performance", text, tables, [roc]), _weights(numbers["features"])]
    tiles = explain_tiles(data, model)
    sections, numbers = sections + tiles.sections, numbers | tiles.numbers
    used = {name for frame in columns.values() for name in frame}
    kept = [name for name in dict.fromkeys(data.table.header) if name and name not in used]
    context = pd.concat(map(data.texts, kept), axis=1).loc[outcomes.index]
    frames = {"rows": model.row_table(context), "samples": model.sample_table(context)}
    frames["features"] = pd.DataFrame(numbers["features"])
    files = {f"predict-{name}.csv": partial(write_frame, frame=f) for name, f in frames.items()}
    return CohortReport(
        f"Predicting {outcomes.name}", summary, numbers, sections, data.remarks, files
    )


def _rows(data: Dataset, outcomes: pd.Series) -> Rows:
    subjects = data.subjects.loc[outcomes.index]
    if not 2 <= (count := outcomes.nunique()) <= _MOST_CLASSES:
        raise InputRejected(
            f"{outcomes.name} has {count:,} different values. The outcome must be a category, such "
            f"as responder or not, with 2 to {_MOST_CLASSES} classes."
        )
    if (sizes := subjects.groupby(outcomes).nunique()).min() < FOLDS:
        raise InputRejected(
            f"Only {sizes.min()} subjects have {outcomes.name} {sizes.idxmin()}, and {FOLDS} are "
            "needed." + " Leave that class out with --where." * (count > 2)
        )
    samples = unit_codes(data, outcomes.index, data.specimen_columns + _sample_column(data))
    if (mixed := outcomes.groupby(samples).transform("nunique") > 1).any():
        raise InputRejected(
            f"The rows of {subjects[mixed].iloc[0]} disagree on {outcomes.name}. If they are of "
            "different specimens, name those in a column called sample."
        )
    return Rows(outcomes.cat.codes.to_numpy(int), samples.to_numpy(), subjects.factorize()[0])


def _sample_column(data: Dataset) -> list[str]:
    return [] if (found := data.table.find(*SPECIMEN)) is None else [data.table.header[found]]


def _features(data: Dataset, patterns: Sequence[str], outcomes: pd.Series) -> pd.DataFrame:
    # Ids are often given out class by class, and would then give the outcome away.
    barred = [outcomes.name, *data.subject_columns, *_sample_column(data)]
    if not (names := [name for name in data.expand(patterns) if name not in barred]):
        raise InputRejected(f"{outcomes.name} cannot be predicted from itself, or from ids.")
    return pd.concat(map(data.values, names), axis=1).loc[outcomes.index]


def _weights(features: list[Row]) -> Section:
    shown = [row for row in features[:_MOST_SHOWN] if row["folds"]]
    if not shown:
        return Section("What the model uses", "No feature was kept in any fold.")
    several = len({row["class"] for row in features}) > 1
    bars = {
        f"{row['class']}: {row['feature']}" if several else row["feature"]: row["coefficient"]
        for row in shown
    }
    draw = partial(draw_bars, values=bars, label="Log-odds for one standard deviation")
    text = "Coefficients are means over the folds. “Folds” counts those that kept the feature."
    drawings = [Drawing("features", "The largest coefficients.", draw)]
    return Section("What the model uses", text, {"Features": shown}, drawings)
