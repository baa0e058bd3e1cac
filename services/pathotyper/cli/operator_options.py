"""What the operator's commands share: where the records are, roles and lists."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pathotyper.cli import options

if TYPE_CHECKING:
    from pydantic import BaseModel

    from pathotyper.server.db import Records

data = click.option(
    "--data",
    type=options.NEW_FOLDER,
    help="Use the records in this data folder of `pathotyper serve`.  "
    "[default: the PATHOTYPER_* variables, or ./pathotyper-data]",
)
role = click.option(
    "--role",
    type=click.Choice(["viewer", "submitter", "reviewer", "admin", "reader"]),
    required=True,
    help="A viewer gets reports, a submitter also posts biopsies, a reviewer also signs, and an "
    "admin also deletes. A reader sees slides but no results, for blind reads.",
)


def print_rows(form: "type[BaseModel]", rows: "Iterable[BaseModel]") -> None:
    click.echo("\t".join(form.model_fields))
    for row in rows:
        click.echo("\t".join(value or "-" for value in row.model_dump(mode="json").values()))


def connect(data: Path | None, *, create: bool = False) -> "Records":
    """Open the records for a command.

    Without `create`, a mistyped folder is an error, and not an empty database.
    """
    from pathotyper.server.db import open_records
    from pathotyper.server.db.schema import check_schema, migrate
    from pathotyper.server.settings import load_settings

    records = open_records(load_settings(data))
    click.get_current_context().call_on_close(records.database.close)
    if not records.settings.embedded:
        check_schema(records)
    elif create or records.settings.database_file.exists():
        migrate(records)
    else:
        raise click.ClickException(
            f"{records.settings.data} holds no records. Pass the --data of `pathotyper serve`."
        )
    return records
