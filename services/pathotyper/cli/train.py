"""`pathotyper train`."""

import click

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
