"""What a read-out does for the `report` task. `pathotyper.readouts` holds the read-outs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple

from shapely.geometry.base import BaseGeometry

from pathotyper.analysis import Workspace
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.parts import ReportT
from pathotyper.analysis.readout_packages import load_from_readout
from pathotyper.analysis.report import Report
from pathotyper.analysis.review import Ruling
from pathotyper.core.arrays import Floats
from pathotyper.stages.reporting.blocks import BlockCells
from pathotyper.stages.reporting.census import SceneCensus, SlideCensus, SlideContents
from pathotyper.stages.reporting.figures.closeups import CloseupSite
from pathotyper.stages.reporting.figures.pixels import ScenePixels
from pathotyper.stages.reporting.geojson import ReadoutOutline
from pathotyper.stages.reporting.wording.pictures import GallerySection


class Pictures(NamedTuple):
    """What a read-out adds to the pictures of the page and the PDF."""

    layers_on: Sequence[str] = ()
    """The cell types that the maps open with; `tissue` stands for the tissue classes."""
    fields: Sequence[CloseupSite] = ()
    """Candidates for the close-ups, the best first."""
    galleries: Sequence[GallerySection] = ()


class Readout(ABC, Generic[ReportT]):
    """One instance decides, through the methods up to `fields`, in the order that they stand in.

    A fresh one renders, through the methods after that. It computes no number, and its report may
    be of any earlier format.
    """

    limitations: tuple[str, ...] = ()
    cell_columns: tuple[str, ...] = ()
    """Those that it adds to `cells.parquet`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def measure_cells(self, cells: BlockCells) -> list[Floats]:
        """Return each of `cell_columns` for one block. Blocks come scene by scene."""
        return []

    def measure_tissue(
        self, census: SceneCensus, tissue: str, outline_um: BaseGeometry
    ) -> dict[str, float]:
        """Return what QuPath shows beside one tissue of one scene."""
        return {}

    def annotate(self, census: SceneCensus) -> list[ReadoutOutline]:
        """Return what the read-out finds in one scene, for QuPath and the scene's map."""
        return []

    @abstractmethod
    def fields(
        self, common: Report, slides: Sequence[SlideCensus], evidence: Evidence
    ) -> dict[str, Any]:
        """Return the read-out's fields of the report, given those that every report has."""

    def overruled(self, report: ReportT, ruling: Ruling) -> dict[str, Any]:
        """Return, as JSON, the fields that change when a reviewer signs another result."""
        return {}

    def recall(self, outline_um: BaseGeometry, kind: str, name: str) -> ReadoutOutline | None:
        """Return an outline from a stored GeoJSON file as `annotate` gave it, if it did."""
        return None

    def pictures(
        self, report: ReportT, slides: Sequence[SlideContents], scenes: Sequence[ScenePixels]
    ) -> Pictures:
        return Pictures()


def start_readouts(workspace: Workspace) -> list[Readout[Any]]:
    return [
        load_from_readout(name, "readout:READOUT")(workspace)
        for name in workspace.analysis.assay.readouts
    ]
