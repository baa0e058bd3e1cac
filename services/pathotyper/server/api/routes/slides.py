"""Slides as they were sent."""

from flask import Response
from pydantic import Field

from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.downloads import biopsy_file_name
from pathotyper.server.api.routes.specification import (
    BiopsyPath,
    attachment,
    download,
    guarded,
    problems,
)
from pathotyper.server.biopsies import originals
from pathotyper.server.db.biopsies import get_biopsy

api = guarded("Slides", "The files as they were sent, with any label image and header.")

_BYTES = "application/octet-stream"


class SlidePath(BiopsyPath):
    slide: int = Field(ge=0)
    """From 0."""


@api.get("/biopsies/<id>/slides/<slide>", responses={200: download(_BYTES)} | problems(403, 404))
def download_slide(path: SlidePath) -> Response:
    """Download a slide

    For admins, and audited. A slide that no longer matches its hash breaks off before its end.
    """
    slide, pieces = originals.download_slide(*records_and_caller(), path.id, path.slide)
    biopsy = get_biopsy(*records_and_caller(), path.id)
    response = attachment(pieces, _BYTES, biopsy_file_name(biopsy, slide.name))
    response.content_length = slide.file.size_bytes
    return response
