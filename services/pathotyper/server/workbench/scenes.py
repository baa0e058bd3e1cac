"""One scene of one report version, which is what the viewer shows at a time."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pathotyper.analysis import Workspace
from pathotyper.analysis.report import report_content
from pathotyper.core.schema import Record
from pathotyper.geometry import Extent, PixelSize
from pathotyper.local.results import REPORT_FILE
from pathotyper.server.biopsies.analyses import version_basis
from pathotyper.server.biopsies.versions import open_version
from pathotyper.server.db import Caller, NotFound, Records
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.db.version_files import VersionFiles
from pathotyper.stages.reporting.palette import cell_colours


class CellType(Record):
    name: str
    colour: str


class SceneLayout(Record):
    """A scene's size, and its cell types.

    It tells nothing of the result, so a blind reader may have it.
    """

    width_px: int
    height_px: int
    pixel_size_um: tuple[float, float]
    cell_types: tuple[CellType, ...]
    has_cells: bool


@dataclass(frozen=True)
class ReportedScene:
    records: Records
    biopsy_id: str
    version: int
    slide: int
    scene: int
    files: VersionFiles
    report: dict[str, Any]
    """Not parsed as a `Report`, since an earlier release may have written it."""

    @property
    def details(self) -> dict[str, Any]:
        found: dict[str, Any] = self.report["provenance"]["slides"][self.slide]["scenes"][
            self.scene
        ]
        return found

    @property
    def extent(self) -> Extent:
        scene = self.details
        return Extent(scene["width_px"], scene["height_px"], PixelSize(*scene["pixel_size_um"]))

    @property
    def type_names(self) -> list[str]:
        return list(self.report["cells"]["by_type"])

    def layout(self) -> SceneLayout:
        colours = cell_colours(self.type_names)
        return SceneLayout(
            width_px=self.extent.width_px,
            height_px=self.extent.height_px,
            pixel_size_um=self.extent.pixel_size,
            cell_types=tuple(CellType(name=name, colour=colours[name]) for name in colours),
            has_cells=self.report["cells"]["total"] > 0,
        )

    def workspace(self) -> Workspace:
        """Return a workspace for loading what the report's analysis stored."""
        with self.records.database.reading() as connection:
            basis = version_basis(connection, self.biopsy_id, self.version)
        return basis.objects(self.records, self.biopsy_id)


def open_scene(
    records: Records, caller: Caller, biopsy_id: str, version: int, slide: int, scene: int
) -> ReportedScene:
    get_biopsy(records, caller, biopsy_id)  # on every request, since it may have been deleted
    files, report = _reported(records, caller, biopsy_id, version)
    slides = report["provenance"]["slides"]
    if slide >= len(slides) or scene >= len(slides[slide]["scenes"]):
        raise NotFound("The biopsy has no such slide or scene.")
    return ReportedScene(records, biopsy_id, version, slide, scene, files, report)


@lru_cache(maxsize=32)
def _reported(
    records: Records, caller: Caller, biopsy_id: str, version: int
) -> tuple[VersionFiles, dict[str, Any]]:
    _, files = open_version(records, caller, biopsy_id, version)
    return files, report_content(files.read(REPORT_FILE))
