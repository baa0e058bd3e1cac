"""`pathotyper keys`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pathotyper.cli import operator_options

if TYPE_CHECKING:
    from pathotyper.server.db import Role


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.option(
    "--study",
    required=True,
    metavar="NAME",
    help="Make the key for this study. A new study is created.",
)
@operator_options.role
@click.option(
    "--user", metavar="NAME", help="Name the key's holder, for signatures and the audit trail."
)
@click.option("--site", metavar="NAME", help="Let the key see only this site's biopsies.")
@operator_options.data
def create(
    study: str,
    role: "Role",
    user: str | None,
    site: str | None,
    data: Path | None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from pathotyper.server.studies.keys import create_key

    click.echo(create_key(operator_options.connect(data, create=True), study, role, user, site))


@keys.command("list")
@click.option("--study", metavar="NAME", help="List only this study's keys.")
@operator_options.data
def list_(study: str | None, data: Path | None) -> None:
    """Print each key's id and holder, with tabs between the columns."""
    from pathotyper.server.studies.keys import Key, list_keys

    operator_options.print_rows(Key, list_keys(operator_options.connect(data), study))


@keys.command()
@click.argument("key", metavar="ID")
@operator_options.data
def revoke(key: str, data: Path | None) -> None:
    """Refuse a key from now on. Give its id, or the key itself."""
    from pathotyper.server.studies.keys import revoke_key

    revoke_key(operator_options.connect(data), key)
