"""`pathotyper studies`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pathotyper.cli import archive, operator_options, options
from pathotyper.cli.studies_expect import expect

if TYPE_CHECKING:
    from pathotyper.server.biopsies.comparing import BeforeAndAfter, MethodResult


_METHOD_OPTIONS = (
    click.option(
        "--model",
        "models",
        type=options.EXISTING_FOLDER,
        multiple=True,
        metavar="BUNDLE",
        help="Use this bundle in place of the pinned one of its kind. You can repeat this option.",
    ),
    options.panel,
    click.option(
        "--starters",
        is_flag=True,
        help="Take this release's starter bundles and recipe in place of the pinned ones.",
    ),
    click.option(
        "--criterion",
        type=click.Choice(["both", "plasma", "aggregates"]),
        help="Decide the pathotype by the plasma percentage, by the aggregate rule, or by both.",
    ),
    click.option(
        "--threshold",
        "threshold_percent",
        type=float,
        metavar="PERCENT",
        help="The plasma check calls a biopsy lymphoid if at least this percentage of its cells "
        "are plasma cells.",
    ),
    options.infiltrate_cutoff,
    click.option(
        "--min-cells",
        type=int,
        metavar="N",
        help="A biopsy with fewer cells than this is not evaluable.",
    ),
    click.option(
        "--min-fragments",
        type=int,
        metavar="N",
        help="A biopsy with fewer distinct tissue fragments than this is not evaluable.",
    ),
    click.option(
        "--vote/--no-vote",
        default=None,
        help="Classify tissue by a majority vote of nine overlapping patches, or in one pass.",
    ),
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda", "cuda-nuclei"]),
        help="Run the networks on the CPU or on a CUDA GPU. With cuda-nuclei, only the nucleus "
        "network uses the GPU. With auto, this machine's hardware decides.",
    ),
    click.option(
        "--block-size",
        "block_px",
        type=int,
        metavar="PX",
        help="Cut slides into blocks of this many pixels a side, at the assay's working "
        "resolution.",
    ),
)


def _method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `pin` and `compare` share."""
    for option in reversed(_METHOD_OPTIONS):
        command = option(command)
    return command


@click.group(commands=[expect, archive.lock, archive.unlock, archive.export, archive.verify])
def studies() -> None:
    """See and change what each study is pinned to, and lock and export it."""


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
@click.option(
    "--reason", required=True, help="Say why you are changing the pin. The audit trail keeps this."
)
@click.option(
    "--assay", metavar="NAME", help="Make this assay, or this .toml recipe, the study's default."
)
@click.option(
    "--also",
    is_flag=True,
    help="Add --assay to those that the study offers, and keep the present default.",
)
@_method_options
@operator_options.data
def pin(name: str, reason: str, data: Path | None, **changes: Any) -> None:
    """Change a study's models or settings, and accept this release's steps.

    Options that you leave out keep their values. New biopsies and re-analyses use the new pin, and
    no report changes.
    """
    from pathotyper.server.studies.studies import repin_study
    from pathotyper.training.cells.verdict import judge_bundle

    pinned = repin_study(operator_options.connect(data), name, reason, **changes)
    click.echo(pinned.model_dump_json(indent=2))
    for verdict in map(judge_bundle, changes["models"]):
        if verdict and verdict.advice == "avoid":
            warning = "Warning: the study is now pinned to a model whose assessment says:"
            way_back = "To go back, pin another with --model, or the starters with --starters."
            click.echo("\n".join([warning, *verdict.sentences, way_back]), err=True)


@studies.command()
@click.argument("name")
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="Analyse this many of the study's biopsies.",
)
@click.option(
    "--assay",
    metavar="NAME",
    help="Compare under this assay, or this .toml recipe, in place of the study's default.",
)
@_method_options
@options.workers
@operator_options.data
def compare(name: str, sample: int, workers: int | None, data: Path | None, **changes: Any) -> None:
    """Show which calls would change if the study were pinned again, with these options.

    It analyses a sample of the study's biopsies on this machine, with this release, and stores
    nothing.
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


def _comparison_line(comparison: "BeforeAndAfter") -> str:
    def words(result: "MethodResult") -> str:
        percent = result.plasma_percent
        plasma = "" if percent is None else f"{percent:.2f}% plasma, "
        return f"{result.call} ({plasma}{result.cells:,} cells)"

    before, after = comparison.before, comparison.after
    parts = [comparison.biopsy_id, comparison.subject, comparison.visit]
    if before and after:
        parts += [f"{words(before)} -> {words(after)}", "CHANGED" if comparison.changed else "same"]
    return "  ".join(filter(None, [*parts, comparison.note]))


@studies.command("hide-unsigned")
@click.argument("name")
@click.option("--reason", required=True, help="Say why. The audit trail keeps this.")
@click.option("--off", is_flag=True, help="Show unsigned results to the sites again.")
@operator_options.data
def hide_unsigned(name: str, reason: str, off: bool, data: Path | None) -> None:
    """Let the keys and people of a site see only results that are signed."""
    from pathotyper.server.biopsies import hiding

    hiding.hide_unsigned(operator_options.connect(data), name, reason, hidden=not off)


@studies.command()
@click.argument("name")
@click.option("--renew", is_flag=True, help="Replace the secret with a new one, and print that.")
@operator_options.data
def secret(name: str, renew: bool, data: Path | None) -> None:
    """Print the secret that signs a study's webhooks."""
    from pathotyper.server.studies.studies import renew_webhook_secret, webhook_secret

    records = operator_options.connect(data)
    if renew:
        renew_webhook_secret(records, name)
    click.echo(webhook_secret(records, name))
