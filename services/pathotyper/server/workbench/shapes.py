"""The areas that the viewer draws on a scene. Outlines are GeoJSON, in level-0 pixels."""

import json
from contextlib import suppress
from typing import Any

import shapely

from pathotyper.analysis import TissueMap
from pathotyper.analysis.review import Decision
from pathotyper.analysis.stored_outlines import read_annotations
from pathotyper.core.schema import Record
from pathotyper.errors import ObjectMissing
from pathotyper.server.workbench.scenes import ReportedScene

_TOLERANCE_UM = 2
"""Half a pixel of the tissue map."""


class Area(Record):
    kind: str
    is_tissue: bool
    """Whether `kind` is a tissue class, and not a finding such as `aggregate`."""
    colour: str
    label: str | None
    outline: dict[str, Any]


class FragmentShape(Record):
    number: int
    area_mm2: float
    decision: Decision
    outline: dict[str, Any]
    inside: tuple[float, float]
    """A point for its label."""


class Shapes(Record):
    areas: list[Area]
    fragments: list[FragmentShape]
    """Excluded ones too."""


def scene_shapes(source: ReportedScene) -> Shapes:
    tissues = source.report["provenance"]["slides"][source.slide]["areas_mm2"]
    areas = [
        Area(
            kind=feature["properties"]["classification"]["name"],
            is_tissue=feature["properties"]["classification"]["name"] in tissues,
            colour="#" + bytes(feature["properties"]["classification"]["color"]).hex(),
            label=feature["properties"].get("name"),
            outline=feature["geometry"],
        )
        for feature in read_annotations(*source.files.locate(source.details["geojson"]))
    ]
    # An assay may have no tissue map, and a later release stores it under another key.
    with suppress(ObjectMissing):
        return Shapes(areas=areas, fragments=_fragments(source))
    return Shapes(areas=areas, fragments=[])


def _fragments(source: ReportedScene) -> list[FragmentShape]:
    workspace, pixel_size, found = source.workspace(), source.extent.pixel_size, []
    for fragment in workspace.load(TissueMap, source.slide).fragments:
        if fragment.scene == source.scene:
            parts = shapely.get_parts(shapely.from_wkb(fragment.outline_wkb))
            filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts)))
            outline = shapely.transform(
                filled.simplify(_TOLERANCE_UM), lambda um: (um / pixel_size).round(1)
            )
            inside = outline.point_on_surface()
            shape = FragmentShape(
                number=fragment.number,
                area_mm2=fragment.area_mm2,
                decision=workspace.analysis.review.decision(source.slide, fragment),
                outline=json.loads(shapely.to_geojson(outline)),
                inside=(inside.x, inside.y),
            )
            found.append(shape)
    return found
