"""`pathotyper doctor`."""

from pathlib import Path

import click

from pathotyper.cli import operator_options


@click.command()
@operator_options.data
def doctor(data: Path | None) -> None:
    """Check each dependency, and say how to mend what is wrong. Exits with 1 on any fault."""
    from pathotyper.cli.checks import run_checks

    faults = 0
    for name, sound, text in run_checks(data):
        mark = click.style("ok   ", fg="green") if sound else click.style("FAULT", fg="red")
        click.echo(f"{mark}  {name:<13}  {text}")
        faults += not sound
    if faults:
        raise SystemExit(1)
