"""`pathotyper studies`."""

from pathlib import Path
from typing import Any

import click

from pathotyper.cli import operating, options


@click.group()
def studies() -> None:
    """See and change what each study is pinned to."""


@studies.command()
@click.argument("name", required=False)
@operating.data
def show(name: str | None, data: Path | None) -> None:
    """Print a study's pin as JSON or, without a name, the names of all studies."""
    from pathotyper.server.studies.studies import get_study, list_studies

    records = operating.connect(data)
    if name is None:
        click.echo("".join(f"{study}\n" for study in list_studies(records)), nl=False)
    else:
        click.echo(get_study(records, name).model_dump_json(indent=2))


@studies.command()
@click.argument("name")
@click.option("--reason", required=True, help="For the audit trail.")
@click.option("--assay", metavar="NAME", help="Pin this assay, or .toml recipe, as the default.")
@click.option("--also", is_flag=True, help="Offer --assay beside the default, not in its place.")
@click.option(
    "--model",
    "models",
    type=options.EXISTING_FOLDER,
    multiple=True,
    metavar="BUNDLE",
    help="Use this bundle in place of the pinned one of its kind. Can be repeated.",
)
@options.panel
@click.option("--starters", is_flag=True, help="Take this release's starter bundles.")
@click.option("--criterion", type=click.Choice(["both", "plasma", "aggregates"]))
@click.option("--threshold", "threshold_percent", type=float, metavar="PERCENT")
@click.option("--min-cells", type=int, metavar="N")
@click.option("--min-fragments", type=int, metavar="N")
@click.option("--vote/--no-vote", default=None)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]))
@click.option("--block-size", "block_px", type=int, metavar="PX")
@operating.data
def pin(name: str, reason: str, data: Path | None, **changes: Any) -> None:
    """Change what is given, keep the rest, and accept this release's steps.

    New biopsies and re-analyses use the new pin. No report changes. The options without a text
    here are those of `pathotyper analyze`.
    """
    from pathotyper.server.studies.studies import repin_study

    pinned = repin_study(operating.connect(data), name, reason, **changes)
    click.echo(pinned.model_dump_json(indent=2))


@studies.command()
@click.argument("name")
@click.option("--renew", is_flag=True, help="Replace it first.")
@operating.data
def secret(name: str, renew: bool, data: Path | None) -> None:
    """Print the secret that signs a study's webhooks."""
    from pathotyper.server.studies.studies import renew_webhook_secret, webhook_secret

    records = operating.connect(data)
    if renew:
        renew_webhook_secret(records, name)
    click.echo(webhook_secret(records, name))
