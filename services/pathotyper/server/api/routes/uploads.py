"""Resumable uploads."""

from flask import Response, url_for
from pydantic import BaseModel, Field

from pathotyper.core.schema import Record
from pathotyper.server.api.bodies import pieces, require_size
from pathotyper.server.api.context import app_state, records_and_caller, upload_slot
from pathotyper.server.api.routes.pixels import JPEG
from pathotyper.server.api.routes.specification import (
    BINARY,
    WITH_BODY,
    IdempotencyHeader,
    answer,
    created,
    guarded,
    problems,
)
from pathotyper.server.api.spool import spool_folder
from pathotyper.server.biopsies import uploads
from pathotyper.server.biopsies.uploads import Upload
from pathotyper.slides.thumbnail import slide_thumbnail

api = guarded("Uploads", "Send a large slide in chunks, then name the upload in a biopsy's post.")


class NewUpload(Record):
    size_bytes: int = Field(ge=1, strict=True)


class UploadPath(Record):
    upload_id: str


class ChunkHeaders(BaseModel):
    offset: int = Field(alias="Upload-Offset", ge=0, description="The upload's `received_bytes`.")


@api.post("/uploads", responses={201: created("Begun.", "Upload")} | problems(409, *WITH_BODY))
def begin_upload(header: IdempotencyHeader, body: NewUpload) -> Response:
    """Begin an upload

    With the Idempotency-Key and the size of one that has not ended, the answer is that one.
    """
    require_size(body.size_bytes, app_state().records.settings)
    upload = uploads.begin_upload(*records_and_caller(), body.size_bytes, header.key)
    return answer(upload, 201, url_for(".get_upload", upload_id=upload.id))


@api.get("/uploads/<upload_id>", responses={200: Upload} | problems(404))
def get_upload(path: UploadPath) -> Response:
    """Get an upload's progress, to see where to resume"""
    return answer(uploads.get_upload(*records_and_caller(), path.upload_id))


@api.get("/uploads/<upload_id>/thumbnail", responses=JPEG | problems(403, 404, 409))
def get_upload_thumbnail(path: UploadPath) -> Response:
    """Get a small picture of a complete upload's scan"""
    records, caller = records_and_caller()
    caller.require("submitter")
    with upload_slot(), spool_folder(records.settings) as folder:
        uploads.assemble_upload(records, caller, path.upload_id, file := folder / "slide")
        picture = app_state().upload_decoders.run(slide_thumbnail, file)
    return Response(picture, mimetype="image/jpeg")


@api.patch(
    "/uploads/<upload_id>",
    request_body={"required": True, "content": {"application/octet-stream": {"schema": BINARY}}},
    responses={200: Upload} | problems(404, 409, 413),
)
def append_chunk(path: UploadPath, header: ChunkHeaders) -> Response:
    """Add a chunk

    It is kept whole or not at all.
    """
    with upload_slot():
        chunk = pieces(app_state().records.settings)
        return answer(
            uploads.append_chunk(*records_and_caller(), path.upload_id, header.offset, chunk)
        )


@api.delete("/uploads/<upload_id>", responses={204: None} | problems(404, 409))
def abort_upload(path: UploadPath) -> Response:
    """Give an upload up"""
    uploads.abort_upload(*records_and_caller(), path.upload_id)
    return Response(status=204)
