"""Fitting the plasma threshold and the infiltrate cut-off to pathologists' pathotypes."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pathotyper.cohort.calibrate.biopsies import (
    CELLULARITY,
    INFILTRATE,
    PLASMA,
    READ,
    Basis,
    read_biopsies,
)
from pathotyper.cohort.calibrate.bundle import calibrated_manifest
from pathotyper.cohort.calibrate.changes import describe_changes
from pathotyper.cohort.calibrate.cutoff import (
    LEAST_FOR_INFILTRATE,
    LEAST_SUBJECTS,
    REPEATS,
    Split,
)
from pathotyper.cohort.data import Dataset, Selection
from pathotyper.cohort.figures.curves import draw_rocs
from pathotyper.cohort.figures.groups import draw_cut
from pathotyper.cohort.output.findings import CohortReport, Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import estimate_text
from pathotyper.cohort.roc import roc_points
from pathotyper.core.tables import TextTable
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Bundle, CellsManifest
from pathotyper.readouts.pathotype.infiltrate import PROVISIONAL_CUTOFF_PER_MM2, infiltrate_score
from pathotyper.training.splits import FOLDS

_SCORE = "infiltrate_score_per_mm2"


def calibrate(
    table: TextTable,
    bundle: Bundle[CellsManifest],
    selection: Selection,
    column: str | None = None,
    basis: Basis | None = None,
) -> tuple[CohortReport, CellsManifest | None]:
    """Fit the cuts, and return the findings and a new manifest.

    There is no new manifest if the plasma percentage does no better than chance.
    """
    data, biopsies, basis = read_biopsies(table, column, selection, bundle, basis)
    plasma = _split(data, biopsies, PLASMA, "lymphoid")
    if min(counts := plasma.subject_counts) < LEAST_SUBJECTS:
        raise InputRejected(
            f"The cohort is too small: {counts[0]} subjects are lymphoid and {counts[1]} are not. "
            f"Calibration needs at least {LEAST_SUBJECTS} of each."
        )
    names = "Plasma threshold", "%", "lymphoid", "other"
    part = _describe(
        plasma, biopsies[PLASMA], biopsies[READ], bundle.manifest.threshold_percent, *names
    )
    numbers: Row = {
        "subjects": plasma.subjects.nunique(),
        "biopsies": len(biopsies),
        "basis": basis,
    }
    numbers["plasma"] = part.numbers
    summary, sections = part.summary, part.sections

    infiltrate, part = _fit_infiltrate(data, biopsies, bundle.manifest)
    numbers["infiltrate"] = part.numbers or None
    summary, sections = summary + part.summary, sections + part.sections
    manifest, numbers["calls"] = None, None
    if plasma.separates:
        manifest = calibrated_manifest(bundle, biopsies, plasma, infiltrate, basis)
        part = describe_changes(data, biopsies[READ], bundle.manifest, manifest)
        numbers["calls"] = part.numbers
        summary, sections = summary + part.summary, part.sections + sections
    numbers["bundle"] = manifest and {"name": manifest.name, "version": manifest.version}
    return CohortReport("Calibration", summary, numbers, sections, data.remarks), manifest


def _fit_infiltrate(
    data: Dataset, biopsies: pd.DataFrame, manifest: CellsManifest
) -> tuple[Split | None, Subanalysis]:
    """Return the split between diffuse and pauci-immune if its cut is adopted, and its report."""
    present = manifest.infiltrate_cutoff_per_mm2 or PROVISIONAL_CUTOFF_PER_MM2
    scant = biopsies[biopsies[READ] != "lymphoid"]
    if (lacking := scant[INFILTRATE].isna()).all():
        scant = scant[:0]
    else:
        scant = data.without(scant, lacking, f"no {INFILTRATE} (for its cut-off only)")
    scores = infiltrate_score(scant[INFILTRATE].to_numpy(), scant[CELLULARITY].to_numpy())
    scant = scant.assign(**{_SCORE: scores})
    split = _split(data, scant, _SCORE, "diffuse")
    if min(counts := split.subject_counts) < LEAST_FOR_INFILTRATE:
        text = (
            f"The infiltrate cut-off stays at {present:g} per mm²: {counts[0]} diffuse and "
            f"{counts[1]} pauci-immune subjects have {INFILTRATE}, and {LEAST_FOR_INFILTRATE} of "
            "each are needed to fit it."
        )
        return None, Subanalysis([text], {}, [])
    data.remarks.note(
        "A biopsy’s infiltrate score is the highest cut-off at which it is diffuse. That is its "
        "infiltrate, or more if it is cellular."
    )
    if unknown := scant[CELLULARITY].isna().sum():
        data.remarks.note(
            f"{unknown:,} biopsies have no {CELLULARITY}, so only their infiltrate counts."
        )
    names = "Infiltrate cut-off", " per mm²", "diffuse", "pauci-immune"
    part = _describe(split, scant[_SCORE], scant[READ], present, *names)
    if min(counts) < LEAST_SUBJECTS:
        part.summary.append(
            f"That rests on {counts[0]} diffuse and {counts[1]} pauci-immune subjects, so it is "
            "rough. Calibrate again as the cohort grows."
        )
    return split if split.separates else None, part


def _split(data: Dataset, biopsies: pd.DataFrame, measure: str, high: str) -> Split:
    marks = (biopsies[READ] == high).to_numpy()
    return Split(biopsies[measure].to_numpy(), marks, data.subjects.loc[biopsies.index])


def _describe(
    split: Split,
    values: pd.Series,
    reads: pd.Series,
    present: float,
    title: str,
    unit: str,
    high: str,
    low: str,
) -> Subanalysis:
    area, rates = split.area, split.cross_validated
    cuts = {"fitted": split.cut, "present": present}
    counts = {name: {"cut": cut, **split.counts(cut)} for name, cut in cuts.items()}
    right = "{true_positives:,} of {positives:,} {0} and {true_negatives:,} of {negatives:,} {1}"
    rows = [
        {"cut": name, "value": cuts[name], "called_right": right.format(high, low, **found)}
        for name, found in counts.items()
    ]
    summary = [
        f"{title}: {split.cut:g}{unit}, which calls {rows[0]['called_right']} biopsies right.",
        f"AUROC {estimate_text(area.value, area.interval)}. In cross-validation, sensitivity is "
        f"{rates['sensitivity']['value']:.0%} and specificity {rates['specificity']['value']:.0%}.",
    ]
    if not split.separates:
        summary.append("That is no better than chance, so this cut is not adopted.")
    scores = [{"measure": "AUROC", "value": area.value, "interval": area.interval}]
    scores += [{"measure": f"Cross-validated {name}", **rate} for name, rate in rates.items()]
    text = (
        "The cut gives the greatest sum of sensitivity and specificity, with each subject weighing "
        "the same. The counts flatter it, since it was fitted to them. Expect the cross-validated "
        f"rates: {REPEATS} times {FOLDS} folds, split by subject. The AUROC’s interval is DeLong’s."
    )
    cut = partial(
        draw_cut, values=values, groups=reads.cat.remove_unused_categories(), cut=split.cut
    )
    drawings = [
        Drawing("values", "Each point is a biopsy, and the dashed line is the fitted cut.", cut),
        Drawing("roc", "The point is the fitted cut.", partial(_draw_roc, split=split, unit=unit)),
    ]
    numbers = {"auroc": area.value, "interval": area.interval, "adopted": split.separates}
    section = Section(title, text, {"Performance": scores, "On this cohort": rows}, drawings)
    return Subanalysis(summary, numbers | counts | {"cross_validated": rates}, [section])


def _draw_roc(figure: Figure, split: Split, unit: str) -> None:
    called = split.values >= split.cut
    low, high = split.area.interval
    title = f"AUROC {split.area.value:.2f} ({low:.2f} to {high:.2f}), n = {len(called):,}"
    point = called[~split.high].mean(), called[split.high].mean()
    curve = roc_points(split.high, split.values)
    draw_rocs(figure, {title: curve}, {f"≥ {split.cut:g}{unit}": point})
