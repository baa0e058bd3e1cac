"""`pathotyper reconcile`."""

import click

from pathotyper.cli import operating


@click.command()
@click.option("--prune", is_flag=True, help="Delete the biopsies that are listed.")
def reconcile(prune: bool) -> None:
    """Check a restored backup, and restart its unfinished analyses.

    Run it before the services start. If the database and the store disagree about a biopsy, it
    lists them all and changes nothing.
    """
    from pathotyper.server.biopsies import restoring
    from pathotyper.server.db.audit import verify_trail

    records = operating.connect(None)
    verify_trail(records)
    mismatch = restoring.find_mismatch(records)
    for state, biopsy_ids in mismatch._asdict().items():
        click.echo("".join(f"{state}\t{biopsy_id}\n" for biopsy_id in biopsy_ids), nl=False)
    if any(mismatch) and not prune:
        raise click.ClickException(
            "The database and the store disagree. If these biopsies were deleted (incomplete) or "
            "posted (unknown) after the dump, pass --prune to remove what is left of them."
        )
    restoring.prune(records, mismatch)
    restarted = restoring.restart_work(records)
    click.echo(f"Every slide and report is there. Analyses restarted: {restarted}.")
