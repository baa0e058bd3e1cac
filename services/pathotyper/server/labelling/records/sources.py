"""The analyses whose stored nuclei and features a model learns from."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection

from pathotyper.analysis import Analysis, Workspace
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.analyses import Basis, latest_successes
from pathotyper.server.db.context import Records
from pathotyper.server.studies.pins import Pin


class SourceAnalysis(NamedTuple):
    biopsy_id: str
    analysis_id: str
    subject: str | None
    site: str | None
    workspace: Workspace
    """It has no models and no slides."""

    @property
    def slide_hashes(self) -> list[str]:
        return [slide.sha256 for slide in self.workspace.analysis.slides]


class SourceAnalyses(NamedTuple):
    usable: list[SourceAnalysis]
    outdated: int
    """Biopsies whose features cannot be compared with the rest until they are analysed again."""


def find_sources(
    records: Records, connection: Connection, pin: Pin, *which: ColumnElement[bool]
) -> SourceAnalyses:
    """Return each biopsy's latest finished analysis, if its nuclei are as `pin` would find them.

    The others are only counted.
    """
    sources, nuclei = all_sources(records, connection, *which), pin.bundle_hashes.get("nuclei")
    usable = [s for s in sources if s.workspace.analysis.bundle_hashes["nuclei"] == nuclei]
    return SourceAnalyses(usable, len(sources) - len(usable))


def all_sources(
    records: Records, connection: Connection, *which: ColumnElement[bool]
) -> list[SourceAnalysis]:
    """Return the latest finished analysis of each biopsy, if it has measured cells."""
    rows = latest_successes(connection, *which)
    pins = {text: Pin.model_validate_json(text) for text in {row.pin for row in rows}}
    return [
        SourceAnalysis(
            row.biopsy_id,
            row.id,
            row.subject,
            row.site,
            Basis(pins[row.pin], Analysis.model_validate_json(row.frozen)).objects(
                records, row.biopsy_id
            ),
        )
        for row in rows
        if Step.MEASURE in pins[row.pin].assay.steps
    ]


def sources_digest(sources: Iterable[SourceAnalysis]) -> str:
    """Return a hash that changes when a biopsy comes, goes or is analysed again."""
    return hashlib.sha256(" ".join(s.analysis_id for s in sources).encode()).hexdigest()
