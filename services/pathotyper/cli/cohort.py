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
    help="Treat this group as the reference.  [default: one such as placebo, or the first by name]",
)


def _clinical(command: Command) -> Command:
    file = click.option(
        "--clinical",
        type=options.EXISTING_FILE,
        help="Join this table of clinical data to the results.",
    )
    subject = click.option(
        "--subject",
        metavar="COLUMN",
        help="Take each row's subject from this column of the clinical table.  "
        "[default: subject, patient, mouse or the like]",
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
@names_option(
    "--spatial",
    metavar="TYPES",
    help="Add the spatial read-outs of these cell types, with commas between them.",
)
@click.option(
    "--blind-reads",
    "reads",
    is_flag=True,
    help="Add the pathologists' blind reads that the study has recorded.",
)
@click.option("--fragments", is_flag=True, help="Also write a table with a row for each fragment.")
@click.option("--assay", metavar="NAME", help="Include only the results of this assay.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(["csv", "xlsx", "parquet", "sdtm"], case_sensitive=False),
    multiple=True,
    default=["csv"],
    help="Write the table in this format. You can repeat this option.  [default: csv]",
)
@pool
@out
def table(source: "ResultSource", out: Path, **choices: Any) -> None:
    """Write one row for each biopsy, joined to your clinical table.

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
@names_option(
    "--value",
    "values",
    required=True,
    help="Compare these columns, which may hold numbers or categories.",
)
@click.option(
    "--group",
    required=True,
    metavar="COLUMN",
    help="Take the groups from this column, such as the arm or the visit.",
)
@click.option("--by", metavar="COLUMN", help="Add this column as a second factor.")
@_control
@click.option(
    "--scale",
    type=click.Choice(["linear", "log", "rank"]),
    help="Test the values, their logarithms or their ranks, if your protocol fixes which.  "
    "[default: by the Shapiro-Wilk test]",
)
@click.option(
    "--baseline",
    metavar="COLUMN=LEVEL",
    help="Compare each subject's change from this visit, as in visit=baseline.",
)
@names_option(
    "--covariates",
    help="Adjust for these columns. With --baseline, 'baseline' is the subject's own value there.",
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
    baseline: str | None,
    covariates: list[str],
) -> None:
    """Test whether groups or visits differ, with the test that fits the data."""
    from pathotyper.cohort.compare import compare
    from pathotyper.cohort.compare.question import BASELINE, Baseline

    visit, levels = parse_condition(baseline or "")
    if baseline is not None and not (visit and len(levels) == 1):
        raise click.UsageError("--baseline takes COLUMN=LEVEL, as in visit=baseline.")
    columns = [name for name in covariates if not (baseline and name.casefold() == BASELINE)]
    start = Baseline(visit, levels[0], adjusted=columns != covariates) if baseline else None
    data = _open(path, selection, *values, group, by, visit, *columns)
    findings = compare(data, values, group, by, control, scale, start, columns)
    write_report(findings, out, "compare")


@_analysis
@names_option(
    "--x",
    required=True,
    help="Put these columns on the horizontal axis. Each is correlated with each of --y.",
)
@names_option("--y", required=True, help="Put these columns on the vertical axis.")
@click.option("--log-x", is_flag=True, help="Draw the horizontal axis on a logarithmic scale.")
def correlate(
    path: Path, selection: "Selection", out: Path, x: list[str], y: list[str], log_x: bool
) -> None:
    """Correlate columns, by Pearson's and Spearman's coefficients."""
    from pathotyper.cohort.correlate import correlate

    write_report(correlate(_open(path, selection, *x, *y), x, y, log_x), out, "correlate")


@_analysis
@names_option(
    "--raters",
    required=True,
    help="Compare these columns, each of which holds one rater's ratings.",
)
@click.option(
    "--model",
    metavar="COLUMN",
    help="Compare this column of a program's ratings with the raters and with their mean.",
)
def agreement(
    path: Path, selection: "Selection", out: Path, raters: list[str], model: str | None
) -> None:
    """Measure how well raters agree, with ICC, kappa, paired t-tests and Bland-Altman plots."""
    from pathotyper.cohort.agreement import agreement

    write_report(agreement(_open(path, selection, *raters, model), raters, model), out, "agreement")


@_analysis
@click.option(
    "--time",
    required=True,
    metavar="COLUMN",
    help="Take the time to the event, or to censoring, from this column.",
)
@click.option(
    "--event",
    metavar="COLUMN[=VALUE]",
    help="In this column, 1 (or VALUE) means that the event happened.",
)
@click.option(
    "--censored",
    metavar="COLUMN[=VALUE]",
    help="In this column, 1 (or VALUE) means that the subject was censored.",
)
@click.option(
    "--group",
    required=True,
    metavar="COLUMN",
    help="Take the groups from this column. A continuous measure is split at its median.",
)
@names_option("--covariates", help="Add these columns to the Cox model.")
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
    """Compare groups' time to an event, with Kaplan-Meier curves, log-rank tests and a Cox model.

    The Cox model's concordance is scored on held-out subjects.
    """
    if bool(event) == bool(censored):
        raise click.UsageError("Say what 1 means: pass either --event COLUMN or --censored COLUMN.")
    from pathotyper.cohort.survival import Status, survival

    column, marks = parse_condition(event or censored or "")
    data = _open(path, selection, time, column, group, *covariates)
    status = Status(column, bool(event), marks)
    write_report(survival(data, time, status, group, covariates, control), out, "survival")


@_analysis
@click.option(
    "--outcome",
    required=True,
    metavar="COLUMN",
    help="Predict this column, which must hold two or more classes.",
)
@names_option("--features", required=True, help="Predict the outcome from these columns.")
@names_option(
    "--against", help="Fit a second model to these columns, and compare the two by DeLong's test."
)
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
@click.option(
    "--value", required=True, metavar="COLUMN", help="Correlate each gene with this column."
)
@click.option(
    "--expression",
    type=options.EXISTING_FILE,
    required=True,
    help="Read gene expression from this table. Genes may be its rows or its columns.",
)
@click.option(
    "--sample",
    metavar="COLUMN",
    help="Take the ids that the expression table uses from this column.  [default: the subject]",
)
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
    help="Make this many k-means clusters.  [default: by silhouette]",
)
@click.option(
    "--resolution",
    type=click.FloatRange(0.01, 10),
    default=1.0,
    metavar="NUMBER",
    show_default=True,
    help="Set the resolution of Leiden clustering. A higher one gives more clusters.",
)
@out
def texture(source: "ResultSource", out: Path, **choices: Any) -> None:
    """Map and cluster marrow's tiles, and write the table that predict reads.

    RESULTS is the --out folder of `analyze --assay marrow`, with an embedding bundle.
    """
    from pathotyper.cohort.texture import texture

    write_report(texture(source, **choices), out, "texture")
