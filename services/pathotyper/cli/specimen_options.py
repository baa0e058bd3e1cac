"""The options of `analyze` and `submit` that say what the slides are."""

from collections.abc import Callable

import click

_OPTIONS = (
    click.option(
        "--biopsy", "name", metavar="NAME", help="Make all the slides one biopsy, of this name."
    ),
    click.option(
        "--block",
        "blocks",
        multiple=True,
        help="Name the paraffin block, once for all slides or once for each. Slides of one block "
        "are levels, and different blocks are different tissue.  [default: all are levels]",
    ),
    click.option("--accession", help="Give the accession number of a single biopsy."),
    click.option("--subject", help="Name the subject of a single biopsy."),
    click.option("--visit", help="Name the visit of a single biopsy."),
    click.option("--collected", metavar="YYYY-MM-DD", help="Say when a single biopsy was taken."),
    click.option("--site", help="Name the site that the biopsies come from."),
    click.option("--joint", help="Name the joint that the biopsies come from."),
    click.option("--batch", help="Name the batch in which the slides were stained."),
)


def specimen_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `blocks`, and an option for each field of a biopsy."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
