"""`pathotyper submit`."""

from dataclasses import replace
from pathlib import Path

import click

from pathotyper.cli import options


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
@click.option(
    "--subject", help="Name the subject of a single biopsy. For several biopsies, use a manifest."
)
@click.option(
    "--visit", help="Name the visit of a single biopsy. For several biopsies, use a manifest."
)
def submit(
    slides: tuple[Path, ...],
    url: str | None,
    out: Path,
    mpp: float | None,
    roi: Path | None,
    assay: str | None,
    panel: Path | None,
    **fields: str | None,
) -> None:
    """Have a server analyse slides, wait, and download the reports.

    SLIDE is a slide, a folder of slides, or a CSV manifest, as for `analyze`. The key comes from
    PATHOTYPER_KEY. After an interruption, the same command skips what was accepted.
    """
    from pathotyper.analysis.inputs import collect_biopsies
    from pathotyper.cli.progress import Progress
    from pathotyper.client import Client
    from pathotyper.client.batch import submit_biopsies

    client = Client(url)
    requests = collect_biopsies(slides, mpp=mpp, roi=roi, exclude=out)
    if given := {name: value for name, value in fields.items() if value is not None}:
        if len(requests) > 1:
            raise click.UsageError("--subject and --visit are for one biopsy. Use a manifest.")
        requests = [replace(requests[0], biopsy=requests[0].biopsy.model_copy(update=given))]
    progress = Progress(len(requests))
    progress.follow(submit_biopsies(client, requests, out, progress.accepted, assay, panel), out)
