"""`pathotyper calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pathotyper.cli import options
from pathotyper.cli.cohort_options import out, selection_options, source_options, write_report

if TYPE_CHECKING:
    from pathotyper.cohort.calibrate.biopsies import Basis
    from pathotyper.cohort.data import Selection
    from pathotyper.cohort.table.sources import ResultSource


@click.command()
@source_options
@click.option(
    "--reads",
    type=options.EXISTING_FILE,
    help="Read the pathologists' pathotypes from this table.  "
    "[default: a column of RESULTS, or a study's blind reads]",
)
@click.option(
    "--column",
    metavar="COLUMN",
    help="Take the pathologists' pathotypes from this column.  "
    "[default: pathologist, read or the like]",
)
@click.option(
    "--model",
    type=options.EXISTING_FOLDER,
    metavar="BUNDLE",
    help="Calibrate this cells bundle, which must be the one that made the results.  "
    "[default: the starter]",
)
@click.option(
    "--basis",
    type=click.Choice(["model", "count"]),
    help="Use the model's plasma percentages or those of guided counts, if the results have both.",
)
@selection_options
@out
def calibrate(
    source: "ResultSource",
    selection: "Selection",
    reads: Path | None,
    column: str | None,
    model: Path | None,
    basis: "Basis | None",
    out: Path,
) -> None:
    """Fit the plasma threshold and the infiltrate cut-off to pathologists' pathotypes.

    RESULTS is an output folder, or a table with plasma_percent. A new version of the cells bundle
    goes to OUT/cells, beside a report.
    """
    from pathotyper.cohort.calibrate import calibrate
    from pathotyper.cohort.calibrate.bundle import write_calibrated
    from pathotyper.cohort.calibrate.gathering import gather
    from pathotyper.models.bundles import CellsManifest, open_bundle
    from pathotyper.models.bundles.selection import STARTERS

    bundle: Any = open_bundle(model or STARTERS / "cells")
    if not isinstance(bundle.manifest, CellsManifest):
        raise click.ClickException(
            f"{model} is a {bundle.manifest.kind} bundle. Pass one of cells."
        )
    if (folder := out / "cells").exists():
        raise click.ClickException(
            f"{folder} exists, and a bundle is never replaced. Choose another --out."
        )
    table, column, selection, notes = gather(source, reads, column, selection)
    findings, manifest = calibrate(table, bundle, selection, column, basis)
    findings.remarks.notes.extend(notes)
    write_report(findings, out, "calibrate")
    if manifest is None:
        raise click.ClickException(
            "No bundle was written: the AUROC's interval reaches 0.5, so the plasma percentage "
            f"does not part these pathotypes. The figures are in {out / 'calibrate.json'}."
        )
    write_calibrated(folder, bundle, manifest)
    click.echo(f"Use {manifest.name} {manifest.version} with --model {folder}")
