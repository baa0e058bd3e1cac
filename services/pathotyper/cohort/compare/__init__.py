"""Do groups differ? The test follows from the data, and the report says why."""

from collections.abc import Sequence

from pathotyper.cohort.compare.counts import compare_categories
from pathotyper.cohort.compare.measures import compare_measures
from pathotyper.cohort.compare.scale import Scale
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import with_reference
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.output.findings import CohortReport, Row, Section
from pathotyper.cohort.output.wording import p_text
from pathotyper.errors import InputRejected

_MOST_LEVELS = 20


def compare(
    data: Dataset,
    values: Sequence[str],
    group: str,
    by: str | None = None,
    control: str | None = None,
    scale: Scale | None = None,
) -> CohortReport:
    """Compare each of `values` between the levels of `group`, and of the second factor `by`."""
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
        if is_categorical(column) or set(column.dropna()) == {0, 1}:
            if (count := column.nunique()) > _MOST_LEVELS:
                raise InputRejected(f"{name} holds {count:,} different words, and few numbers.")
            parts = compare_categories(data, data.categories(name), *factors)
        else:
            parts = [compare_measures(data, column, factors, scale)]
        for part in parts:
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
