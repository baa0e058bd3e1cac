"""What `cohort` and `calibrate` share: where the rows come from, and where the findings go."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pathotyper.cli import operator_options, options

if TYPE_CHECKING:
    from pathotyper.cohort.output.findings import CohortReport
    from pathotyper.cohort.table.sources import ResultSource

Command = Callable[..., None]
EXISTING_PATH = click.Path(exists=True, path_type=Path)


def names_option(*declarations: str, **details: Any) -> Callable[[Command], Command]:
    """Return an option whose values are parted by commas, or given by repeating it."""

    def split(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
        return [name.strip() for text in given for name in text.split(",") if name.strip()]

    details.setdefault("metavar", "COLUMNS")
    return click.option(*declarations, multiple=True, callback=split, **details)


def parse_condition(text: str) -> tuple[str, list[str]]:
    """Split `COLUMN=A,B` into the column and its values.

    >>> parse_condition("visit=1, 2"), parse_condition("died")
    (('visit', ['1', '2']), ('died', []))
    """
    column, _, values = text.partition("=")
    return column.strip(), [value.strip() for value in values.split(",") if value.strip()]


out = click.option(
    "--out", type=options.NEW_FOLDER, required=True, help="Write the report to this folder."
)
pool = click.option(
    "--pool",
    is_flag=True,
    help="Allow results that were made with different models or settings to be used together.",
)


def selection_options(command: Command) -> Command:
    """Add the options that say which rows are used, and hand them on as `selection`."""

    @names_option(
        "--subject",
        metavar="COLUMN",
        help="Take each row's subject from this column.  "
        "[default: subject, patient, mouse or the like]",
    )
    @click.option("--independent", is_flag=True, help="Treat every row as a different subject.")
    @click.option(
        "--where",
        multiple=True,
        metavar="COLUMN=A,B",
        help="Use only the rows in which COLUMN is one of these values. You can repeat this "
        "option.",
    )
    @pool
    @functools.wraps(command)
    def selected(
        subject: list[str], independent: bool, where: tuple[str, ...], pool: bool, **others: Any
    ) -> None:
        need_extra()
        from pathotyper.cohort.data import Selection

        conditions = list(map(parse_condition, where))
        if subject and independent:
            raise click.UsageError("Pass --subject or --independent, and not both.")
        if not all(values for _, values in conditions):
            raise click.UsageError("--where takes COLUMN=VALUE.")
        command(selection=Selection(subject, independent, conditions, pool), **others)

    return selected


def source_options(command: Command) -> Command:
    """Add the ways to name results, and hand them on as `source`."""

    @click.argument("results", type=EXISTING_PATH, required=False)
    @click.option("--study", metavar="NAME", help="Read this study's records, in place of RESULTS.")
    @operator_options.data
    @click.option(
        "--url",
        metavar="URL",
        help="Read the results from this server, in place of RESULTS. PATHOTYPER_KEY decides the "
        "study.",
    )
    @functools.wraps(command)
    def sourced(
        results: Path | None, study: str | None, data: Path | None, url: str | None, **others: Any
    ) -> None:
        need_extra()
        command(source=_open_source(results, study, data, url), **others)

    return sourced


def need_extra() -> None:
    modules = "lifelines", "matplotlib", "scikit_posthocs", "sknetwork", "statsmodels"
    options.need_extra("cohort", *modules)


def write_report(findings: "CohortReport", out: Path, name: str) -> None:
    from pathotyper.cohort.data.categories import list_some
    from pathotyper.cohort.output.writing import write_findings

    given = click.get_current_context().params.values()
    inputs = [path for path in given if isinstance(path, Path) and path.is_file()]
    page = write_findings(findings, out, name, inputs)
    for note in findings.remarks.notes:
        click.echo(note, err=True)
    for reason, lines in findings.remarks.left_out.items():
        where = f"line{'s' * (len(lines) > 1)} {list_some(lines)}"
        if subjects := findings.remarks.left_out_subjects.get(reason):
            where += f", of {list_some(subjects)}"
        click.echo(f"Left out, {reason}: {where}.", err=True)
    click.echo("\n".join([*findings.summary, str(page)]))


def _open_source(
    results: Path | None, study: str | None, data: Path | None, url: str | None
) -> "ResultSource":
    from pathotyper.cohort.table import sources

    if sum(given is not None for given in (results, study, url)) != 1:
        raise click.UsageError("Give one of RESULTS, --study and --url.")
    if results is not None:
        return sources.folder_source(results)
    if study is not None:
        return sources.study_source(operator_options.connect(data), study)
    from pathotyper.client import Client

    return sources.server_source(Client(url))
