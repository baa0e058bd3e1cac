"""Do groups differ? The test follows from the data, and the report says why."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pathotyper.cohort.compare.adjusted import compare_adjusted
from pathotyper.cohort.compare.counts import compare_categories
from pathotyper.cohort.compare.measures import compare_measures
from pathotyper.cohort.compare.question import Baseline, Question, changes_from
from pathotyper.cohort.compare.scale import Scale
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import with_reference
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.data.subjects import SITE
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.output.findings import CohortReport, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import p_text
from pathotyper.core.tables import header_key
from pathotyper.errors import InputRejected

_MOST_LEVELS = 20
_CODED = {header_key(name) for name in (*SITE, "batch")}
"""Covariates that are categories even where they are numbered."""


def compare(
    data: Dataset,
    values: Sequence[str],
    group: str,
    by: str | None = None,
    control: str | None = None,
    scale: Scale | None = None,
    baseline: Baseline | None = None,
    covariates: Sequence[str] = (),
) -> CohortReport:
    """Compare each of `values` between the levels of `group`, and of the second factor `by`.

    With a `baseline`, the changes from there are compared.
    """
    if (covariates or (baseline and baseline.adjusted)) and scale == "rank":
        raise InputRejected(
            "--covariates needs --scale linear or log: ranks have no adjusted size."
        )
    held = [_covariate(data, name) for name in data.expand(covariates)]
    factors = [
        with_reference(data.categories(group), control),
        *([data.categories(by)] if by else []),
    ]
    for factor in factors:
        if (count := factor.nunique()) > _MOST_LEVELS:
            raise InputRejected(f"{factor.name} has {count:,} values, too many to be groups.")
    results: list[Row] = []
    summary: list[str] = []
    sections: list[Section] = []
    for name in data.varying(values):
        column = data.values(name)
        if is_categorical(column) or (set(column.dropna()) == {0, 1} and not baseline):
            if (count := column.nunique()) > _MOST_LEVELS:
                raise InputRejected(f"{name} holds {count:,} different words, and few numbers.")
            column = data.categories(name)
        questions: Iterable[Question] = [asked := Question(name, column, factors, held)]
        if baseline:
            questions = changes_from(data, asked, baseline, ratio=scale == "log")
        for part in (part for question in questions for part in _answer(data, question, scale)):
            results.append(part.numbers)
            summary += part.summary
            sections += part.sections
    for result, q in zip(results, benjamini_hochberg([r["p"] for r in results]), strict=True):
        result["q"] = q
    if len(results) > 1:
        summary = [
            f"{sentence} After Benjamini–Hochberg, {factors[0].name} has {p_text(result['q'])}."
            for sentence, result in zip(summary, results, strict=True)
        ]
    title = f"Comparison by {' and '.join(str(factor.name) for factor in factors)}"
    return CohortReport(title, summary, {"comparisons": results}, sections, data.remarks)


def _covariate(data: Dataset, name: str) -> pd.Series:
    coded = header_key(name.removeprefix("clinical_")) in _CODED
    return data.categories(name) if coded else data.values(name)


def _answer(data: Dataset, question: Question, scale: Scale | None) -> list[Subanalysis]:
    if question.covariates:
        return [compare_adjusted(data, each, scale) for each in question.by_stratum(data)]
    if is_categorical(question.values):
        return compare_categories(data, question.values, *question.factors)
    return [compare_measures(data, question, scale)]
