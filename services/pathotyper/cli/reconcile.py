"""`pathotyper reconcile`."""

import click

from pathotyper.cli import operator_options


@click.command()
@click.option("--prune", is_flag=True, help="Delete the biopsies listed as incomplete or unknown.")
def reconcile(prune: bool) -> None:
    """Check a restored backup against its hashes, and restart its unfinished analyses.

    Run it before the services start. If the database and the store disagree about a biopsy, it
    lists them all and changes nothing.
    """
    from pathotyper.server.biopsies import restoring
    from pathotyper.server.db.audit import verify_trail

    records = operator_options.connect(None)
    verify_trail(records)
    mismatch = restoring.find_mismatch(records)
    for state, names in mismatch._asdict().items():
        click.echo("".join(f"{state}\t{name}\n" for name in names), nl=False)
    if (mismatch.incomplete or mismatch.unknown) and not prune:
        raise click.ClickException(
            "The database and the store disagree. If these biopsies were deleted (incomplete) or "
            "posted (unknown) after the dump, pass --prune to remove what is left of them."
        )
    restoring.prune(records, mismatch)
    if unhashed := restoring.record_missing_hashes(records):
        click.echo(f"Files of an earlier release whose hashes are recorded from now: {unhashed}.")
    restarted = f"Analyses restarted: {restoring.restart_work(records)}."
    if mismatch.damaged:
        raise click.ClickException(
            "The damaged objects differ from what was written, and will be refused. Copy them from "
            f"another backup. Everything else is ready. {restarted}"
        )
    click.echo(f"Every slide and report is intact. {restarted}")
