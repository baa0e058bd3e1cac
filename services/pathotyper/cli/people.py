"""`pathotyper people`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pathotyper.cli import operator_options

if TYPE_CHECKING:
    from pathotyper.server.db import Role


@click.group()
def people() -> None:
    """Give roles to people who sign in through your OpenID Connect provider."""


@people.command()
@click.argument("account")
@click.option(
    "--study",
    required=True,
    metavar="NAME",
    help="Give the role in this study. A new study is created.",
)
@operator_options.role
@click.option(
    "--user", required=True, metavar="NAME", help="Name the person, for signatures and reads."
)
@click.option("--site", metavar="NAME", help="Let the person see only this site's biopsies.")
@operator_options.data
def add(
    account: str, study: str, role: "Role", user: str, site: str | None, data: Path | None
) -> None:
    """Give an account a role in a study, in place of any that it has there.

    ACCOUNT is the person's e-mail address at the provider, unless PATHOTYPER_OIDC_ACCOUNT_CLAIM
    names another claim.
    """
    from pathotyper.server.studies.people import add_person

    add_person(operator_options.connect(data, create=True), account, study, role, user, site)


@people.command("list")
@click.option("--study", metavar="NAME", help="List only this study's people.")
@operator_options.data
def list_(study: str | None, data: Path | None) -> None:
    """Print each person's role in each study, with tabs between the columns."""
    from pathotyper.server.studies.people import Person, list_people

    operator_options.print_rows(Person, list_people(operator_options.connect(data), study))


@people.command()
@click.argument("account")
@click.option("--study", metavar="NAME", help="End only the role in this study.")
@operator_options.data
def remove(account: str, study: str | None, data: Path | None) -> None:
    """End an account's roles, and with them its sign-ins."""
    from pathotyper.server.studies.people import remove_person

    remove_person(operator_options.connect(data), account, study)
