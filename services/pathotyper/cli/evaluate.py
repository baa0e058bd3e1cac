"""`pathotyper evaluate`."""

import json
from pathlib import Path
from typing import Literal

import click

from pathotyper.cli import options
from pathotyper.cli.nuclei import evaluate_nuclei
from pathotyper.cli.tissue import evaluate_tissue


@click.group()
def evaluate() -> None:
    """Score models on data left out of their training, and print the scores as JSON."""


evaluate.add_command(evaluate_tissue)
evaluate.add_command(evaluate_nuclei)


@evaluate.command()
@options.data
@options.split
@options.models
@options.workers
def cells(
    data: Path, split: Literal["test", "validation"], models: tuple[Path, ...], workers: int | None
) -> None:
    """Score the cell types that `analyze` writes: F1, shares by patient and the plasma interval."""
    from pathotyper.analysis.protocol import choose_protocol
    from pathotyper.training.public.cell_labels import SOURCES
    from pathotyper.training.public.datasets import list_fields
    from pathotyper.training.public.type_evaluation import evaluate_types

    fields = list_fields(data, split, sources=SOURCES)
    scores = evaluate_types(fields, choose_protocol(models=models), workers)
    click.echo(json.dumps(scores, indent=2))
