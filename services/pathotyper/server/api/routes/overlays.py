"""What the viewer draws over a scene."""

from flask import Response
from pydantic import BaseModel, Field

from pathotyper.analysis import Overview
from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.pixels import JPEG, ScenePath, cacheable_response
from pathotyper.server.api.routes.reports import VersionPath
from pathotyper.server.api.routes.specification import BINARY, guarded, problems
from pathotyper.server.db import NotFound
from pathotyper.server.labelling.heat import HeatGrid, HeatMap
from pathotyper.server.workbench import cells, packing
from pathotyper.server.workbench.outlines import read_outlines
from pathotyper.server.workbench.places import scene_places, within
from pathotyper.server.workbench.scenes import ReportedScene, SceneLayout, open_scene
from pathotyper.server.workbench.shapes import Shapes, scene_shapes

api = guarded("Overlays", "One scene of one version, in the parts that a viewer needs.")

_SCENE = "/biopsies/<id>/versions/<version>/slides/<slide>/scenes/<scene>"
_PACKED_TYPE = "application/octet-stream"
_PACKED = {200: {"description": "Packed arrays.", "content": {_PACKED_TYPE: {"schema": BINARY}}}}
_MISSING = problems(404)
_MOST_OUTLINES = 100_000


class ViewPath(ScenePath, VersionPath):
    pass


class CellPath(ViewPath):
    cell_id: int = Field(ge=0, lt=2**32)


class BoxQuery(Record):
    left: float = 0
    """In level-0 pixels, as are the others."""
    top: float = 0
    right: float = 1024
    bottom: float = 1024


class CellQuery(Record):
    type: str | None = None
    """By default, all cells."""


@api.get(_SCENE, responses={200: SceneLayout} | _MISSING)
def get_scene(path: ViewPath) -> Response:
    """Get a scene's size, and the colours of the cell types"""
    return _json(_scene(path).layout())


@api.get(f"{_SCENE}/overview", responses=JPEG | _MISSING)
def get_overview(path: ViewPath) -> Response:
    """Get the whole scene, at most 2,048 pixels across"""
    overview = _scene(path).workspace().load(Overview, path.slide)
    return cacheable_response(overview.jpegs[path.scene], "image/jpeg")


@api.get(f"{_SCENE}/shapes", responses={200: Shapes} | _MISSING)
def get_shapes(path: ViewPath) -> Response:
    """Get the outlines of tissue classes, aggregates and fragments"""
    return _json(scene_shapes(_scene(path)))


@api.get(f"{_SCENE}/dots", responses=_PACKED | _MISSING)
def get_dots(path: ViewPath) -> Response:
    """Get the place and type of every cell, packed for the workbench"""
    with scene_places(source := _scene(path)) as places:
        return cacheable_response(packing.pack_dots(places, source.extent), _PACKED_TYPE)


@api.get(f"{_SCENE}/outlines", responses=_PACKED | _MISSING)
def get_outlines(path: ViewPath, query: BoxQuery) -> Response:
    """Get the outlines of the cells that are centred in a box, packed for the workbench"""
    with scene_places(source := _scene(path)) as everywhere:
        places = within(everywhere, **query.model_dump())
    if len(places) > _MOST_OUTLINES:
        raise InputRejected(f"The box holds over {_MOST_OUTLINES:,} cells. Ask for less.")
    outlines = read_outlines(source, places["row"])
    return cacheable_response(packing.pack_outlines(places, *outlines), _PACKED_TYPE)


@api.get(f"{_SCENE}/cells/<cell_id>", responses={200: cells.CellDetails} | _MISSING)
def get_cell(path: CellPath) -> Response:
    """Get one cell, with its probabilities"""
    with scene_places(source := _scene(path)) as places:
        rows = places["row"][places["cell_id"] == path.cell_id]
    if not len(rows):
        raise NotFound("The scene has no such cell.")
    return _json(cells.read_details(source, int(rows[0])))


@api.get(f"{_SCENE}/density", responses={200: HeatMap} | _MISSING)
def get_density(path: ViewPath, query: CellQuery) -> Response:
    """Get a heat map of cells per mm²"""
    if query.type not in (None, *(source := _scene(path)).type_names):
        raise NotFound("The report has no such cell type.")
    with scene_places(source) as places:
        if query.type is not None:
            places = places[places["type"] == source.type_names.index(query.type)]
        return _json(HeatGrid(source.extent, places["x"], places["y"]).density())


@api.get(f"{_SCENE}/uncertainty", responses={200: HeatMap} | _MISSING)
def get_uncertainty(path: ViewPath) -> Response:
    """Get a heat map of how unsure the model is of the cells' types"""
    if len((source := _scene(path)).type_names) < 2:
        raise NotFound("The report's cells have no types.")
    with scene_places(source) as places:
        grid = HeatGrid(source.extent, places["x"], places["y"])
        return _json(grid.uncertainty(cells.read_probabilities(source, places["row"])))


def _scene(path: ViewPath) -> ReportedScene:
    return open_scene(*records_and_caller(), path.id, path.version, path.slide, path.scene)


def _json(record: BaseModel) -> Response:
    return cacheable_response(record.model_dump_json().encode(), "application/json")
