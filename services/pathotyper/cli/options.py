"""Options and checks that several commands share."""

import importlib.util
from pathlib import Path

import click

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

data = click.option(
    "--data",
    type=EXISTING_FOLDER,
    required=True,
    help="The public data sets, laid out as docs/models.md says.",
)
models = click.option(
    "--model",
    "models",
    type=EXISTING_FOLDER,
    multiple=True,
    metavar="BUNDLE",
    help="Use this bundle in place of the starter of its kind. Can be repeated.",
)
renames = click.option(
    "--rename",
    "renames",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    help='Give a class another name, or with "" none. Can be repeated.',
)
vote = click.option(
    "--vote",
    is_flag=True,
    help="Label tissue by a majority of nine overlapping patches, as the study did. Far slower.",
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one per core]"
)


def need_torch() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "timm", "onnxscript"))):
        raise click.ClickException('This needs the train extra. In a clone: pip install ".[train]"')
