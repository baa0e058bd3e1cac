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

_FEATURE_STEPS = (Step.DETECT, Step.MEASURE)


class Source(NamedTuple):
    biopsy_id: str
    analysis_id: str
    subject: str | None
    site: str | None
    workspace: Workspace
    """It has no models and no slides."""

    @property
    def slide_hashes(self) -> list[str]:
        return [slide.sha256 for slide in self.workspace.analysis.slides]


class Sources(NamedTuple):
    usable: list[Source]
    outdated: int
    """Biopsies whose features cannot be compared with the rest until they are analysed again."""


def find_sources(
    records: Records, connection: Connection, pin: Pin, *which: ColumnElement[bool]
) -> Sources:
    """The latest finished analysis of each biopsy, if its nuclei are as `pin` would find them."""
    rows = latest_successes(connection, *which)
    fits = {text: _alike(Pin.model_validate_json(text), pin) for text in {row.pin for row in rows}}
    usable = [
        Source(
            row.biopsy_id,
            row.id,
            row.subject,
            row.site,
            Basis(pin, Analysis.model_validate_json(row.frozen)).objects(records, row.biopsy_id),
        )
        for row in rows
        if fits[row.pin]
    ]
    return Sources(usable, len(rows) - len(usable))


def basis_of(sources: Iterable[Source]) -> str:
    """It changes when a biopsy comes, goes or is analysed again."""
    return hashlib.sha256(" ".join(s.analysis_id for s in sources).encode()).hexdigest()


def _alike(theirs: Pin, pin: Pin) -> bool:
    return all(step in theirs.assay.steps for step in _FEATURE_STEPS) and theirs.bundle_hashes.get(
        "nuclei"
    ) == pin.bundle_hashes.get("nuclei")
