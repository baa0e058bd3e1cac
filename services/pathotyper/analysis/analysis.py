"""An analysis: everything that decides a biopsy's result, frozen before work starts."""

from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from typing import Literal, Self

import shapely
from pydantic import Field, field_validator
from shapely.affinity import scale
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis.artefacts import Fragment
from pathotyper.analysis.review import DecidedArea, Review
from pathotyper.core.formats import FORMATS, AnalysisFormat
from pathotyper.core.schema import Record
from pathotyper.core.text import without_direction_controls
from pathotyper.errors import InputRejected, SlideRejected
from pathotyper.geometry import STRIDE_PX, Extent, Grid
from pathotyper.models.assays import Assay, Panel

Criterion = Literal["both", "plasma", "aggregates"]
Device = Literal["auto", "cpu", "cuda", "cuda-nuclei"]

HALO_PX = 48
"""Covers a nucleus, its ring of cytoplasm and the context that the starter networks use."""
_SKETCH_UM = 20.0


class Biopsy(Record):
    """What the user says about the specimen."""

    name: str | None = None
    """The user's own code for the biopsy. It is never taken from a file's name."""
    accession: str | None = None
    subject: str | None = None
    visit: str | None = None
    site: str | None = None
    joint: str | None = None
    batch: str | None = None
    collected: str | None = None
    """The date on which it was taken, as 2024-03-25."""

    @field_validator("*")
    @classmethod
    def _in_reading_order(cls, value: object) -> object:
        return without_direction_controls(value) if isinstance(value, str) else value


class Filing(Record):
    """Where and when a biopsy was analysed. Only a report's pages show it."""

    study: str | None = None
    biopsy_id: str | None = None
    analysed_on: date = Field(default_factory=lambda: datetime.now(UTC).date())


class SlideInput(Record):
    sha256: str
    mpp: float | None = None
    """The user's pixel size, which overrides the file's."""
    region_wkb: bytes | None = None
    """The only part to analyse, in slide pixels."""
    block: str | None = None
    """The paraffin block. Slides of the same one, or of none, are levels of the same tissue."""
    numbered: tuple[Fragment, ...] = ()
    """Fragments that were found under earlier regions. Their tissue keeps its numbers."""
    excluded: tuple[DecidedArea, ...] = ()
    """What was excluded when the slide's fragments were found. It is kept apart from other tissue,
    since a crumb would count again."""

    def with_region(self, region_wkb: bytes | None, found: Sequence[Fragment]) -> Self:
        """Return this slide with another region, under which `found` keep their numbers."""
        if region_wkb == self.region_wkb:
            return self
        known = {fragment.number for fragment in self.numbered}
        added = (_sketch(fragment) for fragment in found if fragment.number not in known)
        changes = {"region_wkb": region_wkb, "numbered": (*self.numbered, *added)}
        return self.model_copy(update=changes)

    def region_um(self, extent: Extent) -> BaseGeometry | None:
        if self.region_wkb is None:
            return None
        x_um, y_um = extent.pixel_size
        return scale(shapely.from_wkb(self.region_wkb), x_um, y_um, origin=(0, 0))

    def window_um(self, extent: Extent) -> BaseGeometry:
        """Return the part of a scene that is analysed."""
        scene, region = shapely.box(0, 0, extent.width_um, extent.height_um), self.region_um(extent)
        return scene if region is None else scene.intersection(region)

    def check_region(self, scenes: Sequence[Extent]) -> None:
        if self.region_wkb is not None and len(scenes) > 1:
            raise SlideRejected(
                f"The slide has {len(scenes)} scenes, and a region does not say which it lies "
                "on. Export that scene alone, or leave out the region."
            )
        if self.window_um(extent := scenes[0]).area == 0:
            raise SlideRejected(
                f"The region lies outside the slide's {extent.width_px} × {extent.height_px} "
                "pixels. Give it in pixels of the full resolution."
            )


def _sketch(fragment: Fragment) -> Fragment:
    """Return the fragment with an outline small enough to store in every later analysis."""
    parts = shapely.get_parts(shapely.from_wkb(fragment.outline_wkb))
    solid = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts)))
    return fragment.model_copy(update={"outline_wkb": solid.simplify(_SKETCH_UM).wkb})


class Settings(Record):
    criterion: Criterion = "both"
    threshold_percent: float | None = Field(default=None, gt=0, lt=100)
    """Overrides the cell bundle's threshold."""
    infiltrate_cutoff_per_mm2: float | None = Field(default=None, gt=0)
    """Overrides the cell bundle's cut-off, or the provisional one."""
    block_px: int = Field(default=1024, ge=256, le=4096, multiple_of=STRIDE_PX)
    halo_px: int = Field(default=HALO_PX, ge=HALO_PX, multiple_of=STRIDE_PX)
    """Follows from the models: wider for one that needs more context."""
    vote: bool = False
    """Label tissue by a majority of nine overlapping patches, in place of one pass."""
    all_features: bool = False
    """Compute every neighbourhood feature, and write them all to `features.parquet`."""
    device: Device = "auto"
    """What runs the networks. With `cuda-nuclei`, only the nucleus network is on a GPU. `auto` is
    resolved before work starts, and stands only in what format 1 stored."""
    pdf: bool = False
    """Also write the report as `report.pdf`."""
    panel: Panel | None = Field(default=None, exclude_if=lambda panel: panel is None)

    def require_fit(self, assay: Assay) -> None:
        """Refuse what the assay would ignore."""
        cut = self.threshold_percent or self.infiltrate_cutoff_per_mm2
        if not assay.gives_pathotype and (self.criterion != "both" or cut):
            raise InputRejected(
                f"{assay.name} gives no pathotype, so it has no criterion, threshold or cut-off."
            )
        if self.panel and not assay.image_kind.has_markers:
            raise InputRejected(f"A panel is for fluorescence, which {assay.name} does not read.")


class Original(Record):
    """The stored version whose numbers a signed or corrected copy carries."""

    version: int
    keys: dict[str, str]
    """Where each of its files is stored, by name."""
    report_sha256: str


class Analysis(Record):
    """All that decides a biopsy's result.

    It holds no file names, so any part of it may be shown in a report or a log.
    """

    format: AnalysisFormat = FORMATS["analysis"]
    biopsy: Biopsy
    slides: tuple[SlideInput, ...] = Field(min_length=1)
    assay: Assay
    bundle_hashes: dict[str, str]
    settings: Settings
    version: int = 1
    """Of the report that it will give."""
    supersedes: int | None = None
    review: Review = Field(default_factory=Review)
    original: Original | None = None
    """If there is one, nothing is decided: its report is copied, and only the pages are new."""
    filing: Filing | None = None
    """Format 1 has none."""
    step_versions: dict[str, int] = Field(default_factory=dict)
    keys: tuple[dict[str, str], ...] = ()
    """For each slide and step, the prefix of the keys of its artefacts. `record_keys` fills in this
    and `step_versions` before an analysis is stored."""

    def with_exclusions_apart(self, slides: Collection[int]) -> Self:
        """Return the analysis that finds these slides' fragments in view of its exclusions."""
        given = list(self.slides)
        for slide in slides:
            areas = (a for a in self.review.areas if (a.slide, a.decision) == (slide, "excluded"))
            given[slide] = given[slide].model_copy(update={"excluded": tuple(areas)})
        return self.model_copy(update={"slides": tuple(given)})

    @property
    def grid(self) -> Grid:
        return Grid(
            self.assay.resolution.working_mpp, self.settings.block_px, self.settings.halo_px
        )
