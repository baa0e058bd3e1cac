"""The form of what every `report.json` holds. Each read-out, in `readouts`, adds its own fields.

`slide` and `scene` are indices from 0. Positions are in level-0 pixels of their scene.
"""

import json
from typing import Any

from pydantic import Field

from pathotyper.analysis import Biopsy, Settings
from pathotyper.analysis.counts import CountSummary
from pathotyper.analysis.quality import Quality
from pathotyper.analysis.review import Signature
from pathotyper.core.formats import FORMATS, require_known_format
from pathotyper.core.schema import Record
from pathotyper.models.assays import Assay


class CellCounts(Record):
    """Cells as they were called, over all slides."""

    total: int
    by_type: dict[str, int]
    per_mm2: dict[str, float] | None
    """Null without tissue."""


class FragmentPlace(Record):
    slide: int
    scene: int
    number: int
    """From 1 within the slide."""
    area_mm2: float


class FragmentItem(FragmentPlace):
    cells: int
    by_type: dict[str, int]
    section_of: int | None
    """The number of an earlier fragment of the slide that is a section of the same piece."""
    confirmed: bool
    """By a reviewer, as tissue of the right kind."""


class ReviewDetails(Record):
    signature: Signature | None
    counts: tuple[CountSummary, ...]
    """Every guided count that had an answer when this result was made."""
    excluded_fragments: tuple[FragmentPlace, ...]
    """They are in no other part of the report."""


class SceneDetails(Record):
    width_px: int
    height_px: int
    pixel_size_um: tuple[float, float]
    geojson: str
    """The output file that holds this scene's outlines."""


class Appearance(Record):
    """How a slide was stained and scanned. No call depends on it."""

    haematoxylin: float
    """The mean optical density in nuclei."""
    eosin: float
    """The mean optical density in the rings around them."""
    focus: float
    """The share of contrast that is lost between blurs of 0.5 and 1 µm: higher is sharper."""


class SlideDetails(Record):
    sha256: str
    format: str
    mpp: float
    """Of the first scene."""
    mpp_source: str
    stain: str
    block: str | None = None
    region: dict[str, Any] | None
    """The only part that was analysed, as a GeoJSON geometry."""
    scenes: tuple[SceneDetails, ...]
    blank: bool
    """Left out of the averages, because other slides hold tissue and this one does not."""
    cells: int
    tissue_area_mm2: float
    areas_mm2: dict[str, float]
    """By tissue class, artefact included."""
    unreadable_area_mm2: float
    appearance: Appearance | None
    """Null without cells."""


class BundleDetails(Record):
    name: str
    version: str
    sha256: str


class Provenance(Record):
    mpp: float
    """Of the first slide."""
    slides: tuple[SlideDetails, ...]
    cells_sha256: str
    """Of the cells' positions. A guided count holds for as long as this stays the same."""
    bundles: dict[str, BundleDetails]
    assay: Assay
    settings: Settings
    steps: dict[str, int] = Field(default_factory=dict)
    """The version of each step that gave these numbers. Format 1 did not record them."""
    software_version: str
    device: str | None
    """What ran the nucleus network: `cpu`, `cuda` or `cpu+cuda`. Null if it never ran."""

    @property
    def blocks(self) -> list[str]:
        """Return the name of each block that a slide names, once."""
        return list({s.block.casefold(): s.block for s in self.slides if s.block}.values())


class Report(Record):
    format: int = FORMATS["report"]
    """Of this document. A report without one is of format 1."""
    evaluable: bool
    reasons: tuple[str, ...]
    """Why the biopsy is not evaluable; or else why a read-out made its call."""
    doubt: str | None = None
    """What speaks against the call or leaves it open, if anything does. Format 1 does not say."""
    next_step: str | None = None
    """What to do now, in one sentence. Only a report of format 1 has none."""
    version: int = 1
    supersedes: int | None = None
    review: ReviewDetails | None = None
    """Null until a reviewer has done anything."""
    biopsy: Biopsy
    cells: CellCounts
    tissue_area_mm2: float
    """The mean over each block's levels that are not blank, summed over the blocks."""
    fragments: tuple[FragmentItem, ...]
    quality: Quality
    limitations: tuple[str, ...]
    """What the result rests on."""
    provenance: Provenance


def report_content(text: bytes) -> dict[str, Any]:
    """Return what a `report.json` holds, unless a later release wrote it."""
    content = dict(json.loads(text))
    require_known_format("report", content.get("format"))
    return content
