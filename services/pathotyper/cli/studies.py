"""`pathotyper studies`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pathotyper.cli import operator_options, options

if TYPE_CHECKING:
    from pathotyper.server.biopsies.comparing import Comparison, Finding


_METHOD_OPTIONS = (
    click.option(
        "--model",
        "models",
        type=options.EXISTING_FOLDER,
        multiple=True,
        metavar="BUNDLE",
        help="Use this bundle in place of the pinned one of its kind. Can be repeated.",
    ),
    options.panel,
    click.option(
        "--starters", is_flag=True, help="Take this release's starter bundles and recipe."
    ),
    click.option("--criterion", type=click.Choice(["both", "plasma", "aggregates"])),
    click.option("--threshold", "threshold_percent", type=float, metavar="PERCENT"),
    options.infiltrate_cutoff,
    click.option("--min-cells", type=int, metavar="N"),
    click.option("--min-fragments", type=int, metavar="N"),
    click.option("--vote/--no-vote", default=None),
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda", "cuda-nuclei"])),
    click.option("--block-size", "block_px", type=int, metavar="PX"),
)


def _method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `pin` and `compare` share."""
    for option in reversed(_METHOD_OPTIONS):
        command = option(command)
    return command


@click.group()
def studies() -> None:
    """See and change what each study is pinned to."""


@studies.command()
@click.argument("name", required=False)
@operator_options.data
def show(name: str | None, data: Path | None) -> None:
    """Print a study's pin as JSON or, without a name, the names of all studies."""
    from pathotyper.server.studies.studies import get_study, list_studies

    records = operator_options.connect(data)
    if name is None:
        click.echo("".join(f"{study}\n" for study in list_studies(records)), nl=False)
    else:
        click.echo(get_study(records, name).model_dump_json(indent=2))


@studies.command()
@click.argument("name")
@click.option("--reason", required=True, help="For the audit trail.")
@click.option("--assay", metavar="NAME", help="Pin this assay, or .toml recipe, as the default.")
@click.option("--also", is_flag=True, help="Offer --assay beside the default, not in its place.")
@_method_options
@operator_options.data
def pin(name: str, reason: str, data: Path | None, **changes: Any) -> None:
    """Change a study's models or settings, and accept this release's steps.

    Options that you leave out keep their values. New biopsies and re-analyses use the new pin, and
    no report changes. The options without a text here are those of `pathotyper analyze`.
    """
    from pathotyper.server.studies.studies import repin_study

    pinned = repin_study(operator_options.connect(data), name, reason, **changes)
    click.echo(pinned.model_dump_json(indent=2))


@studies.command()
@click.argument("name")
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="How many biopsies to analyse.",
)
@click.option("--assay", metavar="NAME", help="Compare this assay, or .toml recipe.")
@_method_options
@options.workers
@operator_options.data
def compare(name: str, sample: int, workers: int | None, data: Path | None, **changes: Any) -> None:
    """Show which calls would change if the study were pinned again, with these options.

    It analyses a sample of the study's biopsies on this machine, with this release, and stores
    nothing. The other options are those of `pathotyper studies pin`.
    """
    from pathotyper.server.biopsies.comparing import compare_sample
    from pathotyper.server.studies.studies import get_study, proposed_protocol

    records, compared = operator_options.connect(data), []
    records.settings.make_data_folder()
    study = get_study(records, name)
    with proposed_protocol(records, study, **changes) as protocol:
        for comparison in compare_sample(records, study.name, protocol, sample, workers):
            click.echo(_comparison_line(comparison))
            compared.append(comparison)
    failed = sum(each.after is None for each in compared)
    changed = sum(each.changed for each in compared)
    click.echo(f"The call changed in {changed} of {len(compared) - failed}. Nothing was stored.")
    if failed:
        raise click.ClickException(f"{failed} of {len(compared)} could not be analysed.")


def _comparison_line(comparison: "Comparison") -> str:
    def words(finding: "Finding") -> str:
        percent = finding.plasma_percent
        plasma = "" if percent is None else f"{percent:.2f}% plasma, "
        return f"{finding.call} ({plasma}{finding.cells:,} cells)"

    before, after = comparison.before, comparison.after
    parts = [comparison.biopsy_id, comparison.subject, comparison.visit]
    if before and after:
        parts += [f"{words(before)} -> {words(after)}", "CHANGED" if comparison.changed else "same"]
    return "  ".join(filter(None, [*parts, comparison.note]))


@studies.command()
@click.argument("name")
@click.option("--renew", is_flag=True, help="Replace it first.")
@operator_options.data
def secret(name: str, renew: bool, data: Path | None) -> None:
    """Print the secret that signs a study's webhooks."""
    from pathotyper.server.studies.studies import renew_webhook_secret, webhook_secret

    records = operator_options.connect(data)
    if renew:
        renew_webhook_secret(records, name)
    click.echo(webhook_secret(records, name))
