"""`pathotyper cohort`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pathotyper.cli import options
from pathotyper.cli.cohort_options import (
    EXISTING_PATH,
    Command,
    names_option,
    out,
    parse_condition,
    pool,
    selection_options,
    source_options,
    write_report,
)

if TYPE_CHECKING:
    from pathotyper.cohort.compare.scale import Scale
    from pathotyper.cohort.data import Dataset, Selection
    from pathotyper.cohort.table.sources import ResultSource

_TERMS = (
    "TABLE is a CSV, TSV, XLSX or Parquet file, or an output folder. COLUMNS are parted by commas, "
    "and * matches any text."
)
_OF_ROWS = ("subject", "independent", "where", "pool", "out")
_control = click.option(
    "--control",
    metavar="LEVEL",
    help="The reference.  [default: one such as placebo, or the first by name]",
)


def _clinical(command: Command) -> Command:
    file = click.option(
        "--clinical", type=options.EXISTING_FILE, help="Your table, to join to the results."
    )
    subject = click.option(
        "--subject",
        metavar="COLUMN",
        help="Names the subject in that table.  [default: subject, patient, mouse or the like]",
    )
    return file(subject(command))


@click.group()
def cohort() -> None:
    """Make a cohort's table, and statistics and figures from any table.

    Several rows of one subject never count as independent.
    """


@cohort.command()
@source_options
@_clinical
@names_option("--spatial", metavar="TYPES", help="Add the spatial read-outs of these cell types.")
@click.option("--blind-reads", "reads", is_flag=True, help="Add the study's blind reads.")
@click.option("--assay", metavar="NAME", help="Take only this assay's results.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(["csv", "xlsx", "parquet", "sdtm"], case_sensitive=False),
    multiple=True,
    default=["csv"],
    help="Can be repeated.  [default: csv]",
)
@pool
@out
def table(source: "ResultSource", out: Path, **choices: Any) -> None:
    """One row for each biopsy, joined to your clinical table.

    RESULTS is the --out folder of `analyze` or `submit`.
    """
    from pathotyper.cohort.table import cohort_table

    write_report(cohort_table(source, **choices), out, "table")


def _analysis(command: Command) -> click.Command:
    table = click.argument("path", type=EXISTING_PATH, metavar="TABLE")
    made = cohort.command(epilog=_TERMS)(table(out(selection_options(command))))
    made.params.sort(key=lambda parameter: parameter.name in _OF_ROWS)  # its own options first
    return made


def _open(path: Path, selection: "Selection", *used: str | None) -> "Dataset":
    from pathotyper.cohort.data import open_dataset

    return open_dataset(path, [name for name in used if name], selection)


@_analysis
@names_option("--value", "values", required=True, help="What to compare: numbers or categories.")
@click.option("--group", required=True, metavar="COLUMN", help="Such as the arm, or the visit.")
@click.option("--by", metavar="COLUMN", help="A second factor.")
@_control
@click.option(
    "--scale",
    type=click.Choice(["linear", "log", "rank"]),
    help="Where a protocol fixes it.  [default: by the Shapiro-Wilk test]",
)
def compare(
    path: Path,
    selection: "Selection",
    out: Path,
    values: list[str],
    group: str,
    by: str | None,
    control: str | None,
    scale: "Scale | None",
) -> None:
    """Test whether groups or visits differ, with the test that fits the data."""
    from pathotyper.cohort.compare import compare

    data = _open(path, selection, *values, group, by)
    write_report(compare(data, values, group, by, control, scale), out, "compare")


@_analysis
@names_option("--x", required=True, help="Each is set against each of --y.")
@names_option("--y", required=True, help="Drawn upwards.")
def correlate(path: Path, selection: "Selection", out: Path, x: list[str], y: list[str]) -> None:
    """Pearson's and Spearman's correlation."""
    from pathotyper.cohort.correlate import correlate

    write_report(correlate(_open(path, selection, *x, *y), x, y), out, "correlate")


@_analysis
@names_option("--raters", required=True, help="A column for each rater.")
@click.option(
    "--model",
    metavar="COLUMN",
    help="A program's ratings, to set against the raters and their mean.",
)
def agreement(
    path: Path, selection: "Selection", out: Path, raters: list[str], model: str | None
) -> None:
    """ICC, kappa, paired t-tests and Bland-Altman plots."""
    from pathotyper.cohort.agreement import agreement

    write_report(agreement(_open(path, selection, *raters, model), raters, model), out, "agreement")


@_analysis
@click.option("--time", required=True, metavar="COLUMN", help="Until the event or censoring.")
@click.option("--event", metavar="COLUMN[=VALUE]", help="1, or VALUE, means the event.")
@click.option("--censored", metavar="COLUMN[=VALUE]", help="1, or VALUE, means censored.")
@click.option("--group", required=True, metavar="COLUMN", help="A measure is split at its median.")
@names_option("--covariates", help="Further terms of the Cox model.")
@_control
def survival(
    path: Path,
    selection: "Selection",
    out: Path,
    time: str,
    event: str | None,
    censored: str | None,
    group: str,
    covariates: list[str],
    control: str | None,
) -> None:
    """Kaplan-Meier curves, log-rank tests, a Cox model and its held-out concordance."""
    if bool(event) == bool(censored):
        raise click.UsageError("Say what 1 means: pass either --event COLUMN or --censored COLUMN.")
    from pathotyper.cohort.survival import Status, survival

    column, marks = parse_condition(event or censored or "")
    data = _open(path, selection, time, column, group, *covariates)
    status = Status(column, bool(event), marks)
    write_report(survival(data, time, status, group, covariates, control), out, "survival")


@_analysis
@click.option("--outcome", required=True, metavar="COLUMN", help="Two classes or more.")
@names_option("--features", required=True, help="What to predict it from.")
@names_option("--against", help="The features of a second model, for DeLong's test.")
@_control
def predict(
    path: Path,
    selection: "Selection",
    out: Path,
    outcome: str,
    features: list[str],
    against: list[str],
    control: str | None,
) -> None:
    """Predict an outcome with an elastic net, cross-validated by subject."""
    from pathotyper.cohort.predict import predict

    data = _open(path, selection, outcome, *features, *against)
    write_report(predict(data, outcome, features, against, control), out, "predict")


@_analysis
@click.option("--value", required=True, metavar="COLUMN", help="The read-out.")
@click.option(
    "--expression", type=options.EXISTING_FILE, required=True, help="Genes by samples, either way."
)
@click.option("--sample", metavar="COLUMN", help="Holds its samples' ids.  [default: the subject]")
def genes(
    path: Path, selection: "Selection", out: Path, value: str, expression: Path, sample: str | None
) -> None:
    """Rank genes by their correlation with a read-out, for GSEA."""
    from pathotyper.cohort.genes import rank_genes

    write_report(rank_genes(_open(path, selection, value), value, expression, sample), out, "genes")


@cohort.command()
@source_options
@_clinical
@click.option(
    "--k",
    type=click.IntRange(2, 50),
    metavar="N",
    help="k-means clusters.  [default: by silhouette]",
)
@click.option(
    "--resolution",
    type=click.FloatRange(0.01, 10),
    default=1.0,
    metavar="NUMBER",
    show_default=True,
    help="Higher gives more Leiden clusters.",
)
@out
def texture(source: "ResultSource", out: Path, **choices: Any) -> None:
    """Map and cluster marrow's tiles, and write the table that predict reads.

    RESULTS is the --out folder of `analyze --assay marrow`, with an embedding bundle.
    """
    from pathotyper.cohort.texture import texture

    write_report(texture(source, **choices), out, "texture")
