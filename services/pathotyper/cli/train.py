"""`pathotyper train`."""

from pathlib import Path

import click

from pathotyper.cli import options
from pathotyper.cli.nuclei import train_nuclei
from pathotyper.cli.tissue import train_refiner, train_tissue
from pathotyper.cli.train_cells import cells


@click.group()
def train() -> None:
    """Train a model. A network uses a GPU if there is one, and resumes after an interruption."""


train.add_command(cells)
train.add_command(train_tissue)
train.add_command(train_refiner)
train.add_command(train_nuclei)


@train.command()
@options.data
@options.new_bundle
@click.option("--steps", type=click.IntRange(min=1), default=5000, show_default=True)
def starter_tissue(data: Path, out: Path, steps: int) -> None:
    """The starter network, which tells tissue from glass, fat and artefact."""
    options.need_torch()
    from pathotyper.training.tissue.starter.train import train_starter

    train_starter(data, out, steps)


@train.command()
@options.data
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option("--steps", type=click.IntRange(min=1), default=5500, show_default=True)
def teacher(data: Path, out: Path, steps: int) -> None:
    """A large nucleus network for `train nuclei --teacher`. Downloads an ImageNet encoder."""
    if out.exists():
        raise click.ClickException(f"{out} exists, and is left as it is. Choose another --out.")
    options.need_torch()
    from pathotyper.training.nuclei.starters import he_syllabus
    from pathotyper.training.nuclei.train import train_teacher

    train_teacher(he_syllabus(data), out, steps)
