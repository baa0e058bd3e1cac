"""Labels as files for other programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import shapely

from pathotyper.analysis import Workspace
from pathotyper.annotations import Annotation
from pathotyper.annotations.shapes import LABELLED_ON
from pathotyper.annotations.writing import collection_text
from pathotyper.core.tables import write_csv
from pathotyper.server.labelling.records.current_labels import LabelledCell
from pathotyper.stages.reporting.palette import cell_colours, rgb
from pathotyper.training.cells.type_names import IGNORED_CLASS

_COLUMNS = ("biopsy", "slide", "scene", "x", "y", "type", "drawn", "disputed", "labeller", "at")


def scene_identity(workspace: Workspace, slide: int, scene: int) -> str:
    """Return a name for a scene that holds wherever its slide is uploaded."""
    return f"{workspace.analysis.slides[slide].sha256[:16]}/{scene}"


def as_geojson(
    cells: Sequence[LabelledCell], types: Sequence[str], workspaces: Mapping[str, Workspace]
) -> str:
    """Return the cells of one scene as GeoJSON points, which QuPath imports with their classes."""
    colours = {name: rgb(colour) for name, colour in cell_colours(types).items()}
    return collection_text(
        Annotation(
            shapely.Point(cell.x, cell.y),
            cell.type or IGNORED_CLASS,
            colour=tuple(colours[cell.type]) if cell.type in colours else None,
            properties={"metadata": _origin(cell, workspaces)},
        )
        for cell in cells
    )


def write_table(
    path: Path, cells: Sequence[LabelledCell], workspaces: Mapping[str, Workspace]
) -> None:
    rows = (
        cell.history[-1].model_dump(mode="json")
        | dict(cell)
        | {"type": cell.type or IGNORED_CLASS, **_origin(cell, workspaces)}
        for cell in cells
    )
    write_csv(path, (*_COLUMNS, LABELLED_ON), rows)


def _origin(cell: LabelledCell, workspaces: Mapping[str, Workspace]) -> dict[str, str]:
    if (workspace := workspaces.get(cell.biopsy)) is None:  # its latest analysis found no cells
        return {}
    return {LABELLED_ON: scene_identity(workspace, cell.slide, cell.scene)}
