"""`pathotyper audit`."""

from pathlib import Path

import click

from pathotyper.cli import operator_options


@click.group()
def audit() -> None:
    """Read and verify the audit trail."""


@audit.command()
@click.option(
    "--anchor",
    metavar="HASH",
    help="Also check that the trail still holds this hash, which an earlier check printed.",
)
@operator_options.data
def verify(anchor: str | None, data: Path | None) -> None:
    """Check every entry against the chain of hashes, and print the last hash."""
    from pathotyper.server.db.audit import verify_trail

    count, last = verify_trail(operator_options.connect(data), anchor)
    click.echo(f"The trail is intact. Entries: {count}. Last hash: {last}")


@audit.command()
@click.option("--study", metavar="NAME", help="Print only this study's entries.")
@click.option("--biopsy", metavar="ID", help="Print only this biopsy's entries.")
@operator_options.data
def show(study: str | None, biopsy: str | None, data: Path | None) -> None:
    """Print the entries, one JSON object per line."""
    from pathotyper.server.db.audit import read_trail

    for entry in read_trail(operator_options.connect(data), study, biopsy):
        click.echo(entry.json_line(), nl=False)
