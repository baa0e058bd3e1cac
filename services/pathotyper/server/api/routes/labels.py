"""Giving, reviewing, importing and exporting a model's labels."""

from functools import partial
from typing import Annotated, Literal

from flask import Response
from pydantic import Field

from pathotyper import annotations
from pathotyper.analysis import SceneSurvey
from pathotyper.annotations.shapes import check_size
from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.geometry import Placement
from pathotyper.server.api.bodies import pieces
from pathotyper.server.api.context import app_state, records_and_caller
from pathotyper.server.api.downloads import biopsy_file_name
from pathotyper.server.api.routes.models import REFUSALS, ModelPath
from pathotyper.server.api.routes.specification import (
    BINARY,
    WITH_BODY,
    answer,
    attachment,
    download,
    guarded,
    problems,
)
from pathotyper.server.api.spool import spool_folder
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.labelling import exports, importing, marking
from pathotyper.server.labelling.importing import Imported, RandomLabels
from pathotyper.server.labelling.records import current_labels, log
from pathotyper.server.labelling.records.current_labels import LabelFilter, LabelList
from pathotyper.server.labelling.records.label_lookup import find_workspaces
from pathotyper.server.labelling.records.log import Act
from pathotyper.server.labelling.records.models import get_model
from pathotyper.server.labelling.records.places import Cell, Place, SceneAddress

api = guarded("Labels", "Every label is kept in a log. A cell's latest one stands.")

_CHANGING = problems(403, 404, 409, *WITH_BODY)


class NewLabel(Cell):
    type: str | Annotated[int, Field(strict=True, ge=0)] | None
    """A type's name, or its `number`, which a rename does not change. Null has the cell ignored."""


class NewLabels(Record):
    source: Literal["viewer", "uncertain", "random", "review"] = "viewer"
    """Only `random` counts towards the error rates, and only `review` settles a disagreement."""
    labels: list[NewLabel] = Field(min_length=1, max_length=5000)


class LabelPage(LabelFilter):
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=100, ge=1, le=10_000)


class Undo(Record):
    act: int | None = Field(default=None, ge=1, le=2**62)
    """By default, your latest."""


class SceneFile(SceneAddress):
    suffix: str = ".geojson"
    """How the file's name ends."""
    random_labels: RandomLabels | None = None
    """For cells that have a label from a random batch: keep it, or replace it, so that they no
    longer count as random. Without this, a file that would change one is 409."""


@api.get("/models/<model_id>/labels", responses={200: LabelList} | REFUSALS)
def list_labels(path: ModelPath, query: LabelPage) -> Response:
    """List the labelled cells, each with who said what"""
    return answer(
        current_labels.list_labels(
            *records_and_caller(), path.model_id, query, query.offset, query.limit
        )
    )


@api.post("/models/<model_id>/labels", responses={201: Act} | _CHANGING)
def add_labels(path: ModelPath, body: NewLabels) -> Response:
    """Label cells, and start a round

    A point must lie on a nucleus, or within 2 µm of one.
    """
    labels = {Place(*(getattr(new, f) for f in Place._fields)): new.type for new in body.labels}
    if len(labels) < len(body.labels):
        raise InputRejected("A cell is given twice.")
    return answer(
        marking.label_cells(*records_and_caller(), path.model_id, body.source, labels), 201
    )


@api.post("/models/<model_id>/undo", responses={200: Act} | _CHANGING)
def undo_labels(path: ModelPath, body: Undo) -> Response:
    """Take back labels that you gave"""
    return answer(log.undo_act(*records_and_caller(), path.model_id, body.act))


@api.post(
    "/models/<model_id>/imports",
    request_body={"required": True, "content": {"application/octet-stream": {"schema": BINARY}}},
    responses={201: Imported} | problems(403, 404, 409, 413),
)
def import_labels(path: ModelPath, query: SceneFile) -> Response:
    """Label a scene's cells from an annotation file"""
    records, caller = records_and_caller()
    get_model(records, caller, path.model_id)  # so that a stranger's file is not even read
    if (suffix := query.suffix.lower()) not in annotations.SUFFIXES:
        raise InputRejected(f"An annotation file must end in {', '.join(annotations.SUFFIXES)}.")
    with spool_folder(records.settings) as folder:
        with (file := folder / f"annotations{suffix}").open("wb") as stream:
            for piece in pieces(records.settings):
                check_size(stream.tell() + stream.write(piece))
        key = query.biopsy, query.slide, query.scene

        def read(scene: SceneSurvey) -> list[annotations.Annotation]:
            mpp, placement = scene.extent.pixel_size.mpp, partial(Placement, *scene.placement or ())
            return app_state().upload_decoders.run(
                partial(annotations.read_annotations, mpp=mpp, placement=placement), file
            )

        done = importing.import_labels(
            records, caller, path.model_id, key, read, query.random_labels
        )
        return answer(done, 201)


@api.get(
    "/models/<model_id>/labels.geojson",
    responses={200: download("application/geo+json")} | REFUSALS,
)
def export_scene_labels(path: ModelPath, query: SceneAddress) -> Response:
    """Get a scene's labels as points, for QuPath"""
    types = get_model(*records_and_caller(), path.model_id).type_names
    labels = current_labels.list_labels(
        *records_and_caller(), path.model_id, LabelFilter(biopsy=query.biopsy)
    ).items
    cells = [cell for cell in labels if (cell.slide, cell.scene) == (query.slide, query.scene)]
    workspaces = find_workspaces(*records_and_caller(), path.model_id, {query.biopsy})
    part = [f"slide-{query.slide + 1}"] * bool(query.slide) + [f"scene-{query.scene + 1}"] * bool(
        query.scene
    )
    name = biopsy_file_name(
        get_biopsy(*records_and_caller(), query.biopsy), *part, "labels.geojson"
    )
    return attachment(exports.as_geojson(cells, types, workspaces), "application/geo+json", name)


@api.get("/models/<model_id>/labels.csv", responses={200: download("text/csv")} | REFUSALS)
def export_labels(path: ModelPath) -> Response:
    """Get all labels as a table"""
    cells = current_labels.list_labels(*records_and_caller(), path.model_id, LabelFilter()).items
    workspaces = find_workspaces(*records_and_caller(), path.model_id, {c.biopsy for c in cells})
    with spool_folder(records_and_caller()[0].settings) as folder:
        exports.write_table(file := folder / "labels.csv", cells, workspaces)
        return attachment(file.read_bytes(), "text/csv", file.name)
