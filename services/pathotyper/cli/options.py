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
    type=click.Path(exists=True, path_type=Path),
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
new_bundle = click.option(
    "--out", type=NEW_FOLDER, required=True, metavar="BUNDLE", help="The bundle to write."
)
split = click.option(
    "--split", type=click.Choice(["test", "validation"]), default="test", show_default=True
)
background = click.option(
    "--background",
    metavar="NAME",
    help="The class that is not measured.  [default: the one that is bare glass]",
)
artefacts = click.option(
    "--artefact",
    "artefacts",
    multiple=True,
    metavar="NAME",
    help="A class in which no cells are counted.  [default: those named artefact, fold or ink]",
)
mpp = click.option(
    "--mpp", type=float, metavar="UM", help="Pixel size in µm. Overrides the file's."
)
roi = click.option("--roi", type=EXISTING_FILE, help="Analyse only inside these annotations.")
assay = click.option(
    "--assay",
    default="synovium",
    show_default=True,
    metavar="NAME",
    help="A shipped assay, or the path of a .toml recipe.",
)
panel = click.option(
    "--panel", type=EXISTING_FILE, help="For fluorescence: the markers, cell types and gates."
)
infiltrate_cutoff = click.option(
    "--infiltrate-cutoff",
    "infiltrate_cutoff_per_mm2",
    type=float,
    metavar="PER_MM2",
    help="A pauci-immune biopsy has fewer lymphocytes and plasma cells than this.  "
    "[default: the model's, 1000]",
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one per core]"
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
