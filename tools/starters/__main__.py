"""The commands that build the starters. Each imports its work only when it runs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pathotyper.cli import options
from pathotyper.errors import PathotyperError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PathotyperError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
def main() -> None:
    """Build a starter from the public data. A network resumes after an interruption."""


_FOLDER = click.Path(file_okay=False, path_type=Path)
_atlas = click.option("--atlas", type=_FOLDER, required=True, help="Holds a clone of each case.")
_split = click.option("--split", type=click.Choice(["test", "validation", "train"]), default="test")


def _steps(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--steps", type=click.IntRange(min=1), default=default, show_default=True)


@main.command()
@options.data
@options.new_bundle
@_steps(5000)
def tissue(data: Path, out: Path, steps: int) -> None:
    """Train the network that tells tissue from glass, fat and artefact."""
    options.need_torch()
    from tools.starters.tissue.train import train_starter

    train_starter(data, out, steps)


@main.command()
@options.data
@options.models
def evaluate_tissue(data: Path, models: tuple[Path, ...]) -> None:
    """Score the tissue starter's classes, on real tiles and images composed from them."""
    options.need_torch()
    from pathotyper.models.bundles import select_models
    from tools.starters.tissue.evaluate import evaluate_starter

    scores = evaluate_starter(data, select_models({"tissue": "tissue"}, models).tissue.folder)
    click.echo(json.dumps(scores, indent=2))


@main.command()
@options.data
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
@_steps(5500)
def teacher(data: Path, out: Path, steps: int) -> None:
    """Train a large network for `nuclei --teacher`. This downloads an ImageNet encoder."""
    if out.exists():
        raise click.ClickException(f"{out} exists, and is left as it is. Choose another --out.")
    options.need_torch()
    from tools.starters.nuclei.recipes import he_training_set
    from tools.starters.nuclei.train import train_teacher

    train_teacher(he_training_set(data), out, steps)


@main.command()
@options.data
@options.new_bundle
@click.option("--teacher", type=options.EXISTING_FILE, help="The weights that `teacher` wrote.")
@_steps(20000)
def nuclei(data: Path, out: Path, teacher: Path | None, steps: int) -> None:
    """Train the network that outlines nuclei in H&E."""
    options.need_torch()
    from pathotyper.training.networks.loop import require_resumable
    from tools.starters.nuclei.recipes import train_he_starter

    require_resumable(out)
    train_he_starter(data, out, steps, teacher)


@main.command()
@options.data
@options.new_bundle
@_steps(1900)
def fluorescence(data: Path, out: Path, steps: int) -> None:
    """Adapt the H&E network to a fluorescent nuclear stain."""
    options.need_torch()
    from pathotyper.training.networks.loop import require_resumable
    from tools.starters.nuclei.recipes import train_fluorescence_starter

    require_resumable(out)
    train_fluorescence_starter(data, out, steps)


@main.command()
@options.data
@_atlas
@click.option("--cache", type=_FOLDER, required=True, help="Where to keep the tiles that are cut.")
@click.option("--out", type=_FOLDER, required=True, help="The folder for the two bundles.")
@options.models
@_steps(54000)
def cells(
    data: Path, atlas: Path, cache: Path, out: Path, models: tuple[Path, ...], steps: int
) -> None:
    """Train the cell network, add it to the nucleus model, and fit the classifier."""
    options.need_torch()
    from tools.starters.cells.build import train_cells
    from tools.starters.cells.dataset import Folders

    train_cells(Folders(atlas, data, cache), out, steps, models)


@main.command()
@_atlas
@click.option("--out", type=_FOLDER, required=True, help="The folder for the TIFF files.")
@_split
def slides(atlas: Path, out: Path, split: str) -> None:
    """Write each case of a split as a slide of about 0.5 µm/px, for `pathotyper analyze`."""
    from tools.starters.atlas import list_cases, open_pyramid

    out.mkdir(parents=True, exist_ok=True)
    for case in list_cases(split):
        with open_pyramid(atlas, case) as pyramid:
            pyramid.write_tiff(out / f"{case.name}.tif", halvings=int(case.mpp < 0.3))


@main.command()
@click.argument("results", type=_FOLDER)
@_split
def evaluate_cells(results: Path, split: str) -> None:
    """Score the plasma shares and cell types in RESULTS, where those slides were analysed."""
    from tools.starters.cells import evaluate

    click.echo(evaluate.evaluate_cells(results, split))


if __name__ == "__main__":
    main()
