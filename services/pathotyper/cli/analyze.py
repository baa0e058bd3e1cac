"""`pathotyper analyze`."""

from pathlib import Path
from typing import Any

import click

from pathotyper.cli import options


@click.command()
@click.argument("slides", nargs=-1, required=True, type=Path, metavar="SLIDE...")
@click.option("--out", type=options.NEW_FOLDER, required=True, help="Where the results go.")
@options.mpp
@options.roi
@options.assay
@options.panel
@options.models
@click.option(
    "--criterion",
    type=click.Choice(["both", "plasma", "aggregates"]),
    help="What decides the pathotype.  [default: both]",
)
@click.option(
    "--threshold",
    "threshold_percent",
    type=float,
    metavar="PERCENT",
    help="Plasma cells at or above this are lymphoid.  [default: the model's, 0.82]",
)
@options.infiltrate_cutoff
@click.option(
    "--min-cells", type=int, metavar="N", help="Fewer is not evaluable.  [default: the assay's]"
)
@click.option("--min-fragments", type=int, metavar="N", help="Likewise.  [default: 1]")
@options.vote
@click.option("--all-features", is_flag=True, help="Also write every feature of every cell.")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    help="What runs the networks.  [default: auto]",
)
@options.workers
@click.option(
    "--block-size",
    "block_px",
    type=int,
    metavar="PX",
    help="Side of a block at 0.5 µm/px. Smaller takes less memory and more time.  [default: 1024]",
)
def analyze(
    slides: tuple[Path, ...],
    out: Path,
    mpp: float | None,
    roi: Path | None,
    workers: int | None,
    **choices: Any,
) -> None:
    """Find and type every cell, and report each biopsy's pathotype.

    SLIDE is a slide, a folder of slides, or a CSV or XLSX manifest. Each biopsy gets a folder in
    --out, and a row in its summary.csv. After an interruption, the same command resumes.
    """
    from pathotyper.analysis.inputs import collect_biopsies
    from pathotyper.analysis.protocol import choose_protocol
    from pathotyper.cli.progress import Progress
    from pathotyper.local.batch import analyze_biopsies

    protocol = choose_protocol(**choices)
    requests = collect_biopsies(slides, mpp=mpp, roi=roi, exclude=out)
    progress = Progress(len(requests))
    progress.follow(analyze_biopsies(requests, protocol, out, workers, progress.advance), out)
