"""`pathotyper models`."""

from pathlib import Path
from typing import Any

import click

from pathotyper.cli import options


@click.group()
def models() -> None:
    """List and describe bundles, and import other people's models."""


@models.command("list")
@click.argument("folders", nargs=-1, type=options.EXISTING_FOLDER, metavar="[FOLDER]...")
def list_(folders: tuple[Path, ...]) -> None:
    """List the starters, and the bundles up to two levels below each FOLDER.

    The default FOLDER is the current one.
    """
    from pathotyper.models.bundles.description import list_bundles

    rows = [("BUNDLE", "KIND", "µm/px", "HASH", "CLASSES"), *list_bundles(folders or [Path()])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@models.command()
@click.argument("bundle", type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print the bundle's whole manifest as JSON.")
def show(bundle: Path, as_json: bool) -> None:
    """Check and describe a BUNDLE: a folder, or the name of a starter."""
    from pathotyper.models.bundles import open_bundle
    from pathotyper.models.bundles.description import describe
    from pathotyper.models.bundles.folder import CARD_FILE, MANIFEST_FILE
    from pathotyper.models.bundles.selection import STARTERS

    is_starter = not (bundle / MANIFEST_FILE).exists() and (STARTERS / bundle).is_dir()
    opened = open_bundle(STARTERS / bundle if is_starter else bundle)
    if as_json:
        click.echo(opened.manifest.model_dump_json(indent=2))
        return
    card = opened.folder / CARD_FILE
    more = {"Hash": opened.sha256} | ({"Card": str(card)} if card.exists() else {})
    click.echo("\n".join(describe(opened.manifest, more)))


@models.command("import")
@click.argument("model", type=options.EXISTING_FILE)
@options.new_bundle
@click.option(
    "--mpp",
    type=float,
    required=True,
    metavar="UM",
    help="Give the pixel size, in µm, at which the model was trained.",
)
@click.option(
    "--classes",
    callback=options.class_names,
    metavar="A,B",
    help="Name the model's classes in the order of its outputs. For a HoVer-Net, name its "
    "types of nucleus.",
)
@click.option(
    "--kind",
    type=click.Choice(["tissue", "hovernet"]),
    help="Say whether the model classifies tissue or is a HoVer-Net.  "
    "[default: hovernet if its outputs are named np and hv, else tissue]",
)
@click.option(
    "--scale",
    type=click.Choice(["0-1", "0-255", "imagenet"]),
    help="Say how the model expects its RGB values to be scaled.  "
    "[default: 0-1, or 0-255 for a HoVer-Net]",
)
@options.background
@options.artefacts
@click.option(
    "--sample",
    type=click.Path(exists=True, path_type=Path),
    help="Try the model on a part of this slide.",
)
@click.option(
    "--sample-mpp",
    type=float,
    metavar="UM",
    help="Use this pixel size, in µm, for the --sample slide in place of its own.",
)
@click.option(
    "--licence",
    default="not stated",
    metavar="TEXT",
    help="Record this as the model's licence in the bundle's manifest and card.",
)
def import_(model: Path, out: Path, kind: str | None, **claims: Any) -> None:
    """Wrap an ONNX tissue MODEL or HoVer-Net as a bundle, after trying it on a sample."""
    from pathotyper.training.importing.bundling import import_model
    from pathotyper.training.importing.claims import Claims

    findings = import_model(model, kind, Claims(**claims), out)
    click.echo("\n".join([f"Wrote {out}.", *findings]))


@models.command()
@click.argument("source")
@options.new_bundle
def embedding(source: str, out: Path) -> None:
    """Make a bundle that embeds marrow's tiles, from a pretrained CNN.

    SOURCE is a timm model's name on the Hugging Face hub, such as timm/resnet18.a1_in1k, or a
    folder with its config.json and model.safetensors.
    """
    options.need_torch()
    from pathotyper.training.importing.embedding import make_embedding

    make_embedding(source, out)
    click.echo(f"Wrote {out}. Use it with: pathotyper analyze SLIDE --assay marrow --model {out}")
