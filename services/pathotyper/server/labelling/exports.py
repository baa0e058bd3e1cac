"""Labels as files for other programs."""

from collections.abc import Sequence
from pathlib import Path

import shapely

from pathotyper.annotations import Annotation
from pathotyper.annotations.writing import collection_text
from pathotyper.core.tables import write_csv
from pathotyper.server.labelling.records.current_labels import LabelledCell
from pathotyper.stages.reporting.palette import cell_colours, rgb

_IGNORED = "Ignore*"
"""QuPath's own class for what is not to be counted."""
_COLUMNS = ("biopsy", "slide", "scene", "x", "y", "type", "drawn", "disputed", "labeller", "at")


def as_geojson(cells: Sequence[LabelledCell], types: Sequence[str]) -> str:
    """Return the cells of one scene as GeoJSON points, which QuPath imports with their classes."""
    colours = {name: rgb(colour) for name, colour in cell_colours(types).items()}
    return collection_text(
        Annotation(
            shapely.Point(cell.x, cell.y),
            cell.type or _IGNORED,
            colour=tuple(colours[cell.type]) if cell.type in colours else None,
        )
        for cell in cells
    )


def write_table(path: Path, cells: Sequence[LabelledCell]) -> None:
    rows = (
        cell.history[-1].model_dump(mode="json") | dict(cell) | {"type": cell.type or _IGNORED}
        for cell in cells
    )
    write_csv(path, _COLUMNS, rows)
