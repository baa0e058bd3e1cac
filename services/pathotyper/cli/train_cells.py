"""`pathotyper train cells`."""

from pathlib import Path
from typing import Any

import click

from pathotyper.cli import options


@click.command()
@click.argument("slides", nargs=-1, required=True, type=Path, metavar="SLIDE...")
@options.new_bundle
@click.option(
    "--annotations",
    type=click.Path(exists=True, path_type=Path),
    help="Read the annotations from this table, or from this folder of files that have their "
    "slides' names.  [default: beside each slide]",
)
@options.mpp
@options.assay
@options.models
@options.renames
@click.option(
    "--random",
    "all_random",
    is_flag=True,
    help="Say that the labelled cells were drawn at random, not picked by eye or by a model.",
)
@click.option(
    "--grid-points",
    type=click.IntRange(1, 324),
    metavar="N",
    help="Try this many of the 324 combinations of tree settings in cross-validation.  "
    "[default: 3]",
)
@options.workers
def cells(
    slides: tuple[Path, ...],
    out: Path,
    annotations: Path | None,
    mpp: float | None,
    renames: tuple[tuple[str, str], ...],
    grid_points: int | None,
    **choices: Any,
) -> None:
    """Train a classifier of cell types, from cells marked on your own slides.

    SLIDE is a slide, a folder of slides, or a CSV manifest with the columns slide, annotations and
    subject. An annotation's class is the cell's type. It needs three subjects, and no torch.
    """
    from pathotyper.training.cells.grid import GRID_POINTS
    from pathotyper.training.cells.site.listing import list_entries
    from pathotyper.training.cells.site.train import train_site_cells
    from pathotyper.training.cells.verdict import judge

    assessment = train_site_cells(
        list_entries(slides, annotations, mpp),
        out,
        renames=dict(renames),
        grid_points=grid_points or GRID_POINTS,
        say=lambda line: click.echo(click.format_filename(line), err=True),
        **choices,
    )
    click.echo(f"Macro F1 {assessment.macro_f1:.2f}, on subjects left out of training")
    for scores in assessment.types:
        click.echo(f"  {scores.f1:.2f}  {scores.name} ({scores.labels:,} labelled)")
    if assessment.random_macro_f1 is not None:
        click.echo(f"Macro F1 {assessment.random_macro_f1:.2f} on the random cells alone")
    click.echo("\n".join(judge(assessment).sentences))
    click.echo(click.format_filename(out / "assessment.html"))
