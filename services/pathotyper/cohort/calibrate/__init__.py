"""Fitting the plasma threshold and the infiltrate cut-off to pathologists' pathotypes."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pathotyper.cohort.calibrate.biopsies import INFILTRATE, PLASMA, READ, Basis, read_biopsies
from pathotyper.cohort.calibrate.bundle import calibrated_manifest
from pathotyper.cohort.calibrate.cutoff import FOLDS, LEAST_SUBJECTS, REPEATS, Split
from pathotyper.cohort.data import Dataset, Selection
from pathotyper.cohort.figures.curves import draw_rocs
from pathotyper.cohort.figures.groups import draw_cut
from pathotyper.cohort.output.findings import Drawing, Findings, Part, Row, Section
from pathotyper.cohort.output.wording import estimate_text
from pathotyper.cohort.roc import roc_points
from pathotyper.core.tables import Table
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Bundle, CellsManifest


def calibrate(
    table: Table,
    bundle: Bundle[CellsManifest],
    selection: Selection,
    column: str | None = None,
    basis: Basis | None = None,
) -> tuple[Findings, CellsManifest | None]:
    """There is no new manifest if the plasma percentage does no better than chance."""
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
    numbers |= {"plasma": part.numbers, "infiltrate": None}
    summary, sections = part.summary, part.sections

    scant = biopsies[biopsies[READ] != "lymphoid"]
    if (lacking := scant[INFILTRATE].isna()).all():
        scant = scant[:0]
    else:
        scant = data.without(scant, lacking, f"no {INFILTRATE} (for its cut-off only)")
    infiltrate = _split(data, scant, INFILTRATE, "diffuse")
    if enough := min(counts := infiltrate.subject_counts) >= LEAST_SUBJECTS:
        present = bundle.manifest.infiltrate_cutoff_per_mm2
        names = "Infiltrate cut-off", " per mm²", "diffuse", "pauci-immune"
        part = _describe(infiltrate, scant[INFILTRATE], scant[READ], present, *names)
        numbers["infiltrate"] = part.numbers
        summary, sections = summary + part.summary, sections + part.sections
    else:
        summary.append(
            f"No infiltrate cut-off is fitted, so no biopsy will be called pauci-immune: "
            f"{counts[0]} diffuse and {counts[1]} pauci-immune subjects have {INFILTRATE}, and "
            f"{LEAST_SUBJECTS} of each are needed."
        )
    manifest = None
    if plasma.separates:
        fitted = infiltrate if enough and infiltrate.separates else None
        manifest = calibrated_manifest(bundle, biopsies, plasma, fitted, basis)
    numbers["bundle"] = manifest and {"name": manifest.name, "version": manifest.version}
    return Findings("Calibration", summary, numbers, sections, data.remarks), manifest


def _split(data: Dataset, biopsies: pd.DataFrame, measure: str, high: str) -> Split:
    marks = (biopsies[READ] == high).to_numpy()
    return Split(biopsies[measure].to_numpy(), marks, data.subjects.loc[biopsies.index])


def _describe(
    split: Split,
    values: pd.Series,
    reads: pd.Series,
    present: float | None,
    title: str,
    unit: str,
    high: str,
    low: str,
) -> Part:
    area, rates = split.area, split.cross_validated
    cuts = {"fitted": split.cut} | ({} if present is None else {"present": present})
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
        Drawing("roc", "The point is the fitted cut.", partial(_draw_roc, split=split)),
    ]
    numbers = {"auroc": area.value, "interval": area.interval, "adopted": split.separates}
    section = Section(title, text, {"Performance": scores, "On this cohort": rows}, drawings)
    return Part(summary, numbers | counts | {"cross_validated": rates}, [section])


def _draw_roc(figure: Figure, split: Split) -> None:
    called = split.values >= split.cut
    curve = {f"AUROC {split.area.value:.2f}": roc_points(split.high, split.values)}
    draw_rocs(figure, curve, (called[~split.high].mean(), called[split.high].mean()))
