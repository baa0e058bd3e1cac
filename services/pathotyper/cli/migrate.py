"""`pathotyper migrate`."""

from pathlib import Path

import click

from pathotyper.cli import operator_options


@click.command()
@operator_options.data
def migrate(data: Path | None) -> None:
    """Make or upgrade the database's tables, and make the bucket. It is safe to repeat."""
    from pathotyper.core.store.s3 import S3Store
    from pathotyper.server.db import open_records, schema
    from pathotyper.server.settings import load_settings

    records = open_records(load_settings(data))
    schema.migrate(records)
    records.database.close()
    if isinstance(records.store, S3Store):
        records.store.create_bucket()
    click.echo("The database and the store are ready.")
