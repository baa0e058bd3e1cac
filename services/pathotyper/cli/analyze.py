"""`pathotyper analyze`."""

from pathlib import Path
from typing import Any

import click

from pathotyper.cli import options
from pathotyper.cli.specimen_options import specimen_options


@click.command()
@click.argument("slides", nargs=-1, required=True, type=Path, metavar="SLIDE...")
@click.option(
    "--out", type=options.NEW_FOLDER, required=True, help="Write the results to this folder."
)
@options.mpp
@options.roi
@specimen_options
@options.assay
@options.panel
@options.models
@click.option(
    "--criterion",
    type=click.Choice(["both", "plasma", "aggregates"]),
    help="Decide the pathotype by the plasma percentage, by the aggregate rule, or by both.  "
    "[default: both]",
)
@click.option(
    "--threshold",
    "threshold_percent",
    type=float,
    metavar="PERCENT",
    help="The plasma check calls a biopsy lymphoid if at least this percentage of its cells "
    "are plasma cells.  [default: the model's, 0.82]",
)
@options.infiltrate_cutoff
@click.option(
    "--min-cells",
    type=int,
    metavar="N",
    help="A biopsy with fewer cells than this is not evaluable.  [default: the assay's]",
)
@click.option(
    "--min-fragments",
    type=int,
    metavar="N",
    help="A biopsy with fewer distinct tissue fragments than this is not evaluable.  [default: 1]",
)
@options.vote
@click.option(
    "--all-features",
    is_flag=True,
    help="Also write every feature of every cell to features.parquet.",
)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    help="Run the networks on the CPU or on a CUDA GPU. With auto, a GPU is used if one "
    "works.  [default: auto]",
)
@options.workers
@click.option(
    "--block-size",
    "block_px",
    type=int,
    metavar="PX",
    help="Cut slides into blocks of this many pixels a side, at the assay's working "
    "resolution. Smaller blocks take less memory and more time.  [default: 1024]",
)
def analyze(
    slides: tuple[Path, ...],
    out: Path,
    mpp: float | None,
    roi: Path | None,
    workers: int | None,
    blocks: tuple[str, ...],
    **choices: Any,
) -> None:
    """Find and type every cell, and report each biopsy's pathotype.

    SLIDE is a slide, a folder of slides, or a CSV or XLSX manifest. Each biopsy gets a folder in
    --out, and a row in its summary.csv. After an interruption, the same command resumes.
    """
    from pathotyper.analysis import Biopsy
    from pathotyper.analysis.describing import describe_biopsies
    from pathotyper.analysis.inputs import collect_biopsies
    from pathotyper.analysis.protocol import choose_protocol
    from pathotyper.cli.progress import Progress
    from pathotyper.local.batch import analyze_biopsies

    fields = {name: choices.pop(name) for name in Biopsy.model_fields}
    protocol = choose_protocol(**choices)
    requests = collect_biopsies(slides, mpp=mpp, roi=roi, exclude=out)
    requests = describe_biopsies(requests, fields, blocks)
    progress = Progress(len(requests))
    progress.follow(analyze_biopsies(requests, protocol, out, workers, progress.advance), out)
