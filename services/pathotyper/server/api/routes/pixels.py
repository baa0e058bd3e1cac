"""A slide's pixels: tiles for the viewer, and close-ups of single cells."""

from collections.abc import Callable

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.server.api.context import app_state, records_and_caller
from pathotyper.server.api.routes.specification import BINARY, BiopsyPath, guarded, problems
from pathotyper.server.workbench import pixels
from pathotyper.server.workbench.copies import local_slide
from pathotyper.slides.scan import MAX_SIDE_PX

api = guarded("Pixels", "The scan itself. A slide's label and macro images are never served.")

SCENE = "/biopsies/<id>/slides/<slide>/scenes/<scene>"
JPEG = {200: {"description": "A picture.", "content": {"image/jpeg": {"schema": BINARY}}}}


class ScenePath(BiopsyPath):
    slide: int = Field(ge=0)
    """From 0."""
    scene: int = Field(ge=0)
    """From 0."""


class TileQuery(Record):
    halvings: int = Field(default=0, ge=0, le=12)
    """How often the scan's resolution is halved."""
    column: int = Field(default=0, ge=0, le=MAX_SIDE_PX)
    row: int = Field(default=0, ge=0, le=MAX_SIDE_PX)


class CloseupQuery(Record):
    x: float = Field(ge=0, le=MAX_SIDE_PX)
    """Of the centre, in level-0 pixels."""
    y: float = Field(ge=0, le=MAX_SIDE_PX)
    side_um: float = Field(default=48, ge=8, le=256)


@api.get(f"{SCENE}/tile", responses=JPEG | problems(404))
def get_tile(path: ScenePath, query: TileQuery) -> Response:
    """Get a tile of 512 × 512 pixels

    Its pixels are square, and it is blank beyond the scene. Fluorescence is its report's composite.
    """
    return _picture(path, pixels.read_tile, query.halvings, query.column, query.row)


@api.get(f"{SCENE}/closeup", responses=JPEG | problems(404))
def get_closeup(path: ScenePath, query: CloseupQuery) -> Response:
    """Get the square around a point, at the scan's full resolution"""
    return _picture(path, pixels.read_closeup, query.x, query.y, query.side_um)


def cacheable_response(content: bytes, mimetype: str) -> Response:
    """Return an answer that never changes, which a browser may keep while its sign-in lasts."""
    headers = {"Cache-Control": "private, max-age=3600", "Vary": "Cookie, Authorization"}
    return Response(content, headers=headers, mimetype=mimetype)


def _picture(path: ScenePath, read: Callable[..., bytes], *where: float) -> Response:
    with local_slide(*records_and_caller(), path.id, path.slide) as slide:
        return cacheable_response(
            app_state().decoders.run(read, *slide, path.scene, *where), "image/jpeg"
        )
