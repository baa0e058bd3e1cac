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
    help="Read the public data sets from this folder. See docs/models.md for its layout.",
)
models = click.option(
    "--model",
    "models",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    metavar="BUNDLE",
    help="Use this bundle in place of the starter of its kind. You can repeat this option.",
)
renames = click.option(
    "--rename",
    "renames",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    help='Rename the class OLD to NEW. If NEW is "", those shapes have no class. You can '
    "repeat this option.",
)
vote = click.option(
    "--vote",
    is_flag=True,
    help="Classify tissue by a majority vote of nine overlapping patches. This is far slower.",
)
new_bundle = click.option(
    "--out",
    type=NEW_FOLDER,
    required=True,
    metavar="BUNDLE",
    help="Write the new bundle to this folder.",
)
split = click.option(
    "--split",
    type=click.Choice(["test", "validation"]),
    default="test",
    show_default=True,
    help="Score this split of the data.",
)
background = click.option(
    "--background",
    metavar="NAME",
    help="Treat this class as the background, which is not measured.  "
    "[default: the one that is bare glass]",
)
artefacts = click.option(
    "--artefact",
    "artefacts",
    multiple=True,
    metavar="NAME",
    help="Treat this class as an artefact, in which no cells are counted. You can repeat this "
    "option.  [default: those named artefact, fold or ink]",
)
mpp = click.option(
    "--mpp",
    type=float,
    metavar="UM",
    help="Use this pixel size, in µm, in place of the one that the slide's file states.",
)
roi = click.option(
    "--roi",
    type=EXISTING_FILE,
    help="Analyse only the areas that are drawn in this annotation file.",
)
assay = click.option(
    "--assay",
    default="synovium",
    show_default=True,
    metavar="NAME",
    help="Use this assay: the name of one that ships, or the path of a .toml recipe.",
)
panel = click.option(
    "--panel",
    type=EXISTING_FILE,
    help="Read a fluorescence assay's markers, cell types and gates from this file.",
)
infiltrate_cutoff = click.option(
    "--infiltrate-cutoff",
    "infiltrate_cutoff_per_mm2",
    type=float,
    metavar="PER_MM2",
    help="A pauci-immune biopsy has fewer lymphocytes and plasma cells per mm² than this.  "
    "[default: the model's, 1000]",
)
host = click.option(
    "--host",
    default="127.0.0.1",
    envvar="PATHOTYPER_HOST",
    show_default=True,
    help="Listen for requests on this address.",
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="PATHOTYPER_PORT",
    show_default=True,
    help="Listen for requests on this port.",
)
workers = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run this many processes at once.  [default: one per core, as memory allows]",
)


def class_names(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(",")) if text else ()
    if not all(names) or len({name.casefold() for name in names}) < len(names) or len(names) > 200:
        raise click.BadParameter("Give each class one name, as in a,b,c. The most is 200.")
    return names


def need_extra(extra: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise click.ClickException(
            f'This needs the {extra} extra. In a clone: pip install ".[{extra}]"'
        )


def need_torch() -> None:
    need_extra("train", "torch", "timm", "onnxscript", "skimage")
