"""`pathotyper migrate`."""

from pathlib import Path

import click

from pathotyper.cli import operating


@click.command()
@operating.data
def migrate(data: Path | None) -> None:
    """Make or upgrade the database's tables, and make the bucket. It is safe to repeat."""
    from pathotyper.records import open_records, schema
    from pathotyper.settings import load_settings
    from pathotyper.store.s3 import S3Store

    records = open_records(load_settings(data))
    schema.migrate(records)
    records.database.close()
    if isinstance(records.store, S3Store):
        records.store.create_bucket()
    click.echo("The database and the store are ready.")
