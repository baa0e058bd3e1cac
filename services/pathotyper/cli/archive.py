"""The commands of `pathotyper studies` that end a study: lock, unlock, export and verify."""

from pathlib import Path

import click

from pathotyper.cli import operator_options, options

_reason = click.option("--reason", required=True, help="Say why. The audit trail keeps this.")


@click.command()
@click.argument("name")
@_reason
@operator_options.data
def lock(name: str, reason: str, data: Path | None) -> None:
    """Refuse every change to a study from now on, and freeze its table.

    Its results can still be read, and its keys made and revoked.
    """
    from pathotyper.server.archive.locking import freeze_study, name_some

    frozen = freeze_study(operator_options.connect(data), name, reason)
    if frozen.passed_over:
        click.echo(
            "The table leaves out a later version that is unsigned, or an act that failed, of "
            f"{name_some(frozen.passed_over)}. To take it in, unlock the study, and sign or retry.",
            err=True,
        )
    click.echo(
        f"The study is locked. Biopsies: {frozen.biopsies:,}, of which {frozen.reported:,} "
        f"reported and {frozen.signed:,} signed.\nHash of its table: {frozen.lock.summary_sha256}"
    )


@click.command()
@click.argument("name")
@_reason
@operator_options.data
def unlock(name: str, reason: str, data: Path | None) -> None:
    """Let a locked study change again.

    Its table is then made anew, by this release. To keep the frozen one, export it first.
    """
    from pathotyper.server.archive.locking import unfreeze_study

    unfreeze_study(operator_options.connect(data), name, reason)
    click.echo("The study is unlocked.")


@click.command()
@click.argument("name")
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    required=True,
    help="Write the archive into this folder, which must be new or empty.",
)
@click.option(
    "--slides",
    is_flag=True,
    help="Add the slides as they were sent. Their labels and headers may identify patients.",
)
@operator_options.data
def export(name: str, out: Path, slides: bool, data: Path | None) -> None:
    """Write a study's reports, cells, table, audit trail and models, with checksums.

    The folder can be read without Pathotyper, and its README.txt says how.
    """
    from pathotyper.server.archive.exporting import export_study

    done = export_study(operator_options.connect(data), name, out, with_slides=slides)
    if not done.locked:
        click.echo("The study is not locked, so it may come to differ from its archive.", err=True)
    click.echo(f"The archive is in {out}. Biopsies: {done.biopsies:,}. Hash: {done.sha256}")


@click.command()
@click.argument("folder", type=options.EXISTING_FOLDER)
@click.option(
    "--anchor", metavar="HASH", help="Also check that the archive has the hash that export printed."
)
def verify(folder: Path, anchor: str | None) -> None:
    """Check an exported folder against its checksums. This needs no server."""
    from pathotyper.server.archive.checksums import verify_archive

    found = verify_archive(folder, anchor)
    for fault in found.faults:
        click.echo(f"{fault.kind}\t{click.format_filename(fault.name)}")
    if found.faults:
        raise click.ClickException(
            f"The archive is not as it was exported. Files at fault: {len(found.faults):,}."
        )
    click.echo(f"The archive is intact. Files: {found.files:,}. Hash: {found.sha256}")
