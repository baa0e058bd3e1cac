"""`pathotyper.analyze`: the analysis of one biopsy, for Python programs."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, Unpack

import pandas as pd

from pathotyper.analysis import Biopsy, Criterion
from pathotyper.analysis.describing import describe_biopsies, join_biopsies
from pathotyper.analysis.inputs import BiopsyRequest, collect_biopsies
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.analysis.specimen import BiopsyKeywords
from pathotyper.errors import InputRejected
from pathotyper.local.batch import analyze_biopsies

AnyPath: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Result:
    report: dict[str, Any]
    """The content of `report.json`."""
    cells: pd.DataFrame
    """The content of `cells.parquet`."""


def analyze(
    path: AnyPath | Sequence[AnyPath],
    mpp: float | None = None,
    *,
    out: AnyPath | None = None,
    roi: AnyPath | None = None,
    assay: AnyPath = "synovium",
    panel: AnyPath | None = None,
    models: AnyPath | Sequence[AnyPath] = (),
    criterion: Criterion = "both",
    threshold: float | None = None,
    infiltrate_cutoff: float | None = None,
    min_cells: int | None = None,
    min_fragments: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
    block: str | Sequence[str] = (),
    **fields: Unpack[BiopsyKeywords],
) -> Result:
    """Analyse one biopsy: a slide, or a list of slides that are its levels or blocks.

    Each option means what it does in `pathotyper analyze`, and `name` is its `--biopsy`.
    Files are kept only if `out` names a folder.
    Input that cannot be used raises a `pathotyper.errors.PathotyperError`.
    """
    if unknown := fields.keys() - Biopsy.model_fields.keys():
        raise TypeError(f"analyze() got an unexpected keyword argument {min(unknown)!r}")
    if workers is not None and workers < 1:
        raise InputRejected("workers must be at least 1.")
    protocol = choose_protocol(
        assay if isinstance(assay, str) else Path(assay),
        _paths(models),
        panel=_optional(panel),
        criterion=criterion,
        threshold_percent=threshold,
        infiltrate_cutoff_per_mm2=infiltrate_cutoff,
        min_cells=min_cells,
        min_fragments=min_fragments,
        device=device,
    )
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as scratch:
        folder = Path(scratch if out is None else out).expanduser()
        request = _one_biopsy(_paths(path), mpp, _optional(roi), folder)
        blocks = [block] if isinstance(block, str) else block
        requests = describe_biopsies([request], fields, blocks)
        (outcome,) = analyze_biopsies(requests, protocol, folder, workers)
        if outcome.report is None:
            assert outcome.error is not None
            outcome.error.add_note(str(outcome.message))
            raise outcome.error
        cells = pd.read_parquet(outcome.folder / "cells.parquet")
        return Result(outcome.report.model_dump(mode="json"), cells)


def _optional(given: AnyPath | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _paths(given: AnyPath | Sequence[AnyPath]) -> list[Path]:
    several = [given] if isinstance(given, str | PathLike) else given
    return [Path(each).expanduser() for each in several]


def _one_biopsy(paths: list[Path], mpp: float | None, roi: Path | None, out: Path) -> BiopsyRequest:
    found = collect_biopsies(paths, mpp=mpp, roi=roi, exclude=out)
    if not 1 <= len(found) <= len(paths):
        raise InputRejected(
            f"This function takes one biopsy, and was given {len(found)}. "
            "Call it for each, or use the `pathotyper analyze` command."
        )
    return join_biopsies(found)
