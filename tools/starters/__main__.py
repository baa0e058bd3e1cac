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
@options.new_bundle
@options.models
@options.workers
def cells(data: Path, out: Path, models: tuple[Path, ...], workers: int | None) -> None:
    """Train the classifier of cell types. This needs no torch."""
    from tools.starters.cells import train_cells

    train_cells(data, out, models, workers)


if __name__ == "__main__":
    main()
