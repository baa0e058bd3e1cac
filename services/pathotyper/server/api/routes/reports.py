"""Report versions and their files."""

from contextlib import ExitStack
from functools import partial
from pathlib import PurePath
from typing import Any

from flask import Response
from pydantic import Field

from pathotyper.analysis.parts import any_report_form
from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.downloads import biopsy_file_name, name_download
from pathotyper.server.api.routes.specification import BINARY, BiopsyPath, answer, guarded, problems
from pathotyper.server.biopsies import versions
from pathotyper.server.biopsies.versions import Version
from pathotyper.server.db import NotFound
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.workbench.readouts import ShownReadouts, show_readouts
from pathotyper.server.workbench.scenes import open_scene

api = guarded("Reports", "A version never changes. The current one is the last signed, or latest.")

_TYPES = {
    ".json": "application/json",
    ".html": "text/html",
    ".pdf": "application/pdf",
    ".parquet": "application/vnd.apache.parquet",
    ".geojson": "application/geo+json",
}
PAGE_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; sandbox allow-modals"
)
_PIECE_BYTES = 2**18


class VersionQuery(Record):
    version: int | None = Field(default=None, ge=1)
    """By default, the current one."""


class VersionPath(BiopsyPath):
    version: int = Field(ge=1)


class FilePath(VersionPath):
    name: str
    """One of the version's `files`."""


class Versions(Record):
    items: list[Version]
    """The oldest first."""


def _file(*suffixes: str) -> dict[Any, Any]:
    content = {_TYPES[s]: {"schema": {} if s.endswith("json") else BINARY} for s in suffixes}
    return {200: {"description": "The file.", "content": content}} | problems(404, 409)


@api.get("/biopsies/<id>/report", responses={200: any_report_form()} | problems(404, 409))
def get_report(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the report

    Until there is one, the answer is 409. It has the fields of its assay's read-outs.
    """
    return _send(path.id, query.version, "report.json")


@api.get("/biopsies/<id>/report.html", responses=_file(".html"))
def get_report_html(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the report as one self-contained page"""
    return _send(path.id, query.version, "report.html")


@api.get("/biopsies/<id>/report.pdf", responses=_file(".pdf"))
def get_report_pdf(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the report as a PDF"""
    return _send(path.id, query.version, "report.pdf")


@api.get("/biopsies/<id>/readouts", responses={200: ShownReadouts} | problems(404, 409))
def get_readouts(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the headlines, gauge and tables of the report's read-outs, ready to show"""
    version, _ = versions.open_version(*records_and_caller(), path.id, query.version)
    return answer(show_readouts(open_scene(*records_and_caller(), path.id, version.version, 0, 0)))


@api.get("/biopsies/<id>/cells.parquet", responses=_file(".parquet"))
def get_cells_parquet(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the table of cells"""
    return _send(path.id, query.version, "cells.parquet")


@api.get("/biopsies/<id>/cells.geojson", responses=_file(".geojson"))
def get_cells_geojson(path: BiopsyPath, query: VersionQuery) -> Response:
    """Get the cells and tissue regions, for QuPath

    Several slides or scenes have a file each, among the files of the version.
    """
    return _send(path.id, query.version, "cells.geojson")


@api.get("/biopsies/<id>/versions", responses={200: Versions} | problems(404))
def list_versions(path: BiopsyPath) -> Response:
    """List the versions, with their files"""
    return answer(Versions(items=versions.list_versions(*records_and_caller(), path.id)))


@api.get("/biopsies/<id>/versions/<version>/files/<name>", responses=_file(*_TYPES))
def get_file(path: FilePath) -> Response:
    """Get any file of a version"""
    return _send(path.id, path.version, path.name)


def _send(biopsy_id: str, number: int | None, name: str) -> Response:
    version, store = versions.open_version(*records_and_caller(), biopsy_id, number)
    if name not in version.files:
        raise NotFound(
            f"The version has no such file. /v1/biopsies/{biopsy_id}/versions/{version.version}"
            f"/files/ serves {', '.join(version.files)}."
        )
    biopsy = get_biopsy(*records_and_caller(), biopsy_id)
    saved_as = biopsy_file_name(biopsy, f"v{version.version}", name)
    suffix, reading = PurePath(name).suffix, ExitStack()
    # Opened now, so that a store that is down gives a 503 and not half an answer.
    stream = reading.enter_context(store.reader(name))
    response = Response(iter(partial(stream.read, _PIECE_BYTES), b""), mimetype=_TYPES[suffix])
    response.call_on_close(reading.close)
    response.content_length = version.files[name]
    name_download(response, "inline", saved_as)
    if suffix == ".html":
        response.headers["Content-Security-Policy"] = PAGE_POLICY
    return response
