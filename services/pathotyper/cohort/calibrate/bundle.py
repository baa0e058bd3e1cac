"""A new version of a cells bundle, with the fitted cuts and what they rest on."""

import datetime
import hashlib
from pathlib import Path

import pandas as pd

from pathotyper.cohort.calibrate.biopsies import READ, Basis
from pathotyper.cohort.calibrate.cutoff import Split
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Bundle, Calibration, CellsManifest, write_bundle
from pathotyper.readouts.pathotype.reasons import explain_calibration

_CARD = "README.md"


def calibrated_manifest(
    bundle: Bundle[CellsManifest],
    biopsies: pd.DataFrame,
    plasma: Split,
    infiltrate: Split | None,
    basis: Basis,
) -> CellsManifest:
    """Return the bundle's manifest with the fitted cuts.

    It holds counts and scores, and nothing that names a subject.
    """
    manifest = bundle.manifest
    earlier = (
        *(manifest.calibration.earlier_sha256 if manifest.calibration else ()),
        bundle.sha256,
    )
    content = "\n".join(sorted(biopsies.to_csv(index=False, header=False).splitlines()))
    calibration = Calibration(
        date=datetime.date.today(),
        subjects=plasma.subjects.nunique(),
        biopsies=biopsies[READ].value_counts(sort=False).to_dict(),
        basis=basis,
        auroc=round(plasma.area.value, 4),
        auroc_interval=tuple(round(end, 4) for end in plasma.area.interval),
        **{name: round(rate["value"], 4) for name, rate in plasma.cross_validated.items()},
        cohort_sha256=hashlib.sha256(content.encode()).hexdigest(),
        earlier_sha256=earlier,
    )
    changes = {
        "version": f"{manifest.version.partition('+calibrated')[0]}+calibrated.{len(earlier)}",
        "threshold_percent": plasma.cut,
        "threshold_provisional": False,
        "infiltrate_cutoff_per_mm2": infiltrate.cut
        if infiltrate
        else manifest.infiltrate_cutoff_per_mm2,
        "calibration": calibration,
    }
    return manifest.model_copy(update=changes)


def write_calibrated(folder: Path, bundle: Bundle[CellsManifest], manifest: CellsManifest) -> None:
    """Write the calibrated bundle.

    The card of `bundle` goes with it, since it holds the model's credits.
    """
    assert manifest.calibration
    card = bundle.folder / _CARD
    text = (
        f"# {manifest.name} {manifest.version}\n\nThe plasma threshold is "
        f"{manifest.threshold_percent:g}%. {explain_calibration(manifest.calibration)} The model "
        f"is that of version {bundle.manifest.version}.\n"
    )
    try:
        write_bundle(folder, manifest, bundle.model_path.read_bytes())
        earlier = f"\n{card.read_text(encoding='utf-8')}" if card.is_file() else ""
        (folder / _CARD).write_text(text + earlier, encoding="utf-8")
    except OSError as error:
        raise InputRejected(f"Cannot write to {folder}: {error.strerror}.") from error
