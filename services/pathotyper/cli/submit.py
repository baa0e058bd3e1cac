"""`pathotyper submit`."""

from pathlib import Path

import click

from pathotyper.cli import options
from pathotyper.cli.specimen_options import specimen_options


@click.command()
@click.argument("slides", nargs=-1, required=True, type=Path, metavar="SLIDE...")
@click.option(
    "--url",
    help="Send the slides to the server at this URL.  "
    "[default: PATHOTYPER_URL, or http://127.0.0.1:8000]",
)
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    default="results",
    show_default=True,
    help="Write the results to this folder.",
)
@options.mpp
@options.roi
@click.option(
    "--assay",
    metavar="NAME",
    help="Use this assay, which must be one that the study offers.  [default: the study's own]",
)
@options.panel
@specimen_options
def submit(
    slides: tuple[Path, ...],
    url: str | None,
    out: Path,
    mpp: float | None,
    roi: Path | None,
    assay: str | None,
    panel: Path | None,
    blocks: tuple[str, ...],
    **fields: str | None,
) -> None:
    """Have a server analyse slides, wait, and download the reports.

    SLIDE is a slide, a folder of slides, or a CSV manifest, as for `analyze`. The key comes from
    PATHOTYPER_KEY. After an interruption, the same command skips what was accepted.
    """
    from pathotyper.analysis.describing import describe_biopsies
    from pathotyper.analysis.inputs import collect_biopsies
    from pathotyper.cli.progress import Progress
    from pathotyper.client import Client
    from pathotyper.client.batch import submit_biopsies

    client = Client(url)
    requests = collect_biopsies(slides, mpp=mpp, roi=roi, exclude=out)
    requests = describe_biopsies(requests, fields, blocks)
    progress = Progress(len(requests))
    progress.follow(submit_biopsies(client, requests, out, progress.accepted, assay, panel), out)
