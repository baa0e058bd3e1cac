"""The biopsies on which a bundle may be calibrated."""

from typing import Literal

import pandas as pd

from pathotyper.cohort.data import Dataset, Selection, merge_repeats
from pathotyper.cohort.data.categories import PATHOTYPES, category_key, is_call, list_some
from pathotyper.cohort.data.subjects import row_namer
from pathotyper.core.tables import TextTable
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.bundles import Bundle, CellsManifest

Basis = Literal["model", "count"]
PLASMA, INFILTRATE, READ = "plasma_percent", "infiltrate_per_mm2", "pathologists’ pathotype"

CELLULARITY, CUTOFF = "cellularity_per_mm2", "infiltrate_cutoff_per_mm2"

_READS = ("read_pathotype", "clinical_pathotype", "pathologist", "pathologist_pathotype")
_MORE_READS = ("read", "blind read", "reference", "label", "truth")
_OF_THE_CALL = ("model_sha256", "threshold_percent", CUTOFF, "criterion")
"""The first is checked here, and the others do not change what is measured."""


def read_biopsies(
    table: TextTable,
    column: str | None,
    selection: Selection,
    bundle: Bundle[CellsManifest],
    basis: Basis | None,
) -> tuple[Dataset, pd.DataFrame, Basis]:
    """Read a row for each specimen, with `PLASMA`, `READ`, `INFILTRATE` and `CELLULARITY`.

    The last two may be empty.
    """
    column = column or _read_column(table)
    used = [name for name in (PLASMA, column, *_OF_THE_CALL) if table.find(name) is not None]
    data = Dataset(table, used, selection)
    plasma, basis = _plasma(data, basis)
    frame = data.complete(plasma.rename(PLASMA), _pathotypes(data, column))
    _check_bundle(data, frame.index, bundle)
    if (wild := ~frame[PLASMA].between(0, 100)).any():
        whose = row_namer(table)(frame.index[wild][0])
        raise InputRejected(f"The {PLASMA} of {whose} is outside 0 to 100.")
    for name in INFILTRATE, CELLULARITY:
        frame[name] = optional_numbers(data, name)
    return data, merge_repeats(data, frame, data.specimen_columns), basis


def optional_numbers(data: Dataset, name: str) -> pd.Series:
    """Return a column's numbers, which are all NaN if the table lacks it."""
    return (
        pd.Series(float("nan"), data.lines) if data.table.find(name) is None else data.numbers(name)
    )


def _read_column(table: TextTable) -> str:
    # In Pathotyper's own results, `pathotype` follows from the threshold that is being fitted.
    ours = table.find("plasma_call", "model_pathotype", "threshold_percent") is not None
    found = table.find(*_READS, *_MORE_READS, *(() if ours else ("pathotype",)))
    if found is None:
        raise InputRejected(
            "No column holds the pathologists' pathotypes. Name it with --column, or give their "
            "table with --reads."
        )
    return table.header[found]


def _pathotypes(data: Dataset, column: str) -> pd.Series:
    labels = data.categories(column)
    own = ("pathotype", "plasma_call", "model_pathotype", "aggregates_call")
    if labels.name in own and data.table.find("plasma_call") is not None:
        raise InputRejected(f"{labels.name} is Pathotyper's own call, and no pathologist's.")
    keys = {level: category_key(level) for level in labels.cat.categories}
    if unknown := [level for level, key in keys.items() if key not in PATHOTYPES and is_call(key)]:
        raise InputRejected(
            f"{labels.name} holds {list_some(unknown)}. Use lymphoid, diffuse, pauci-immune or "
            "not evaluable."
        )
    data.remarks.note(f"The pathologists’ pathotypes are those in {labels.name}.")
    names = {level: PATHOTYPES.get(key, key) for level, key in keys.items()}
    order = dict.fromkeys(("pauci_immune", "diffuse", "lymphoid", *names.values()))
    read = pd.Categorical([names.get(level) for level in labels], list(order))
    return pd.Series(read, labels.index, name=READ)


def _plasma(data: Dataset, basis: Basis | None) -> tuple[pd.Series, Basis]:
    plasma = data.numbers(PLASMA)
    known = data.table.find("plasma_basis") is not None
    counted = data.texts("plasma_basis") == "count" if known else plasma.notna() & False
    if basis == "count" or (basis is None and counted.any() and counted[plasma.notna()].all()):
        data.remarks.note("Only percentages from guided counts are used.")
        return plasma.where(counted), "count"
    if not counted.any():
        return plasma, "model"
    if basis is None:
        raise InputRejected(
            f"{counted.sum():,} of {plasma.count():,} percentages come from a guided count, and "
            "the others from the classifier. Pass --basis model to use the classifier's for all, "
            "or --basis count to use only the counted biopsies."
        )
    data.remarks.note("The classifier’s percentage is used, also where there is a guided count.")
    return data.numbers("plasma_model_percent"), "model"


def _check_bundle(data: Dataset, lines: pd.Index, bundle: Bundle[CellsManifest]) -> None:
    manifest = bundle.manifest
    if data.table.find("model_sha256") is None:
        data.remarks.note(
            "The table has no model_sha256, so it is taken on trust that its percentages come "
            f"from the bundle {manifest.name} {manifest.version}."
        )
        return
    # Calibrating changes no estimate, so results of the bundle's earlier versions count too.
    alike = [bundle.sha256, *(manifest.calibration.earlier_sha256 if manifest.calibration else ())]
    hashes = data.texts("model_sha256").loc[lines]
    if len(others := hashes[~hashes.isin(alike)]):
        whose = row_namer(data.table)(others.index[0])
        raise BundleRejected(
            f"{len(others):,} of {len(hashes):,} results ({whose} is one) were made "
            f"by another cells bundle, {others.iloc[0][:12] or 'unnamed'}, and not by "
            f"{manifest.name} {manifest.version}, {bundle.sha256[:12]}. Pass that bundle with "
            "--model, or analyse them again with this one."
        )
