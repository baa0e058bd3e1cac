"""A study's own cell models, and the work that they ask of a worker."""

from collections import Counter
from datetime import datetime
from typing import Literal, Self

from flask import Response

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.specification import WITH_BODY, answer, created, guarded, problems
from pathotyper.server.labelling.readiness import (
    require_enough_labels,
    still_needed,
    types_for_pathotype,
)
from pathotyper.server.labelling.records import models
from pathotyper.server.labelling.records.jobs import Job
from pathotyper.server.labelling.records.model_access import StoredModel, Strategy
from pathotyper.server.labelling.records.models import ModelChange, NewModel
from pathotyper.server.labelling.records.publications import InUse, list_in_use
from pathotyper.server.tasks.queues import TaskKind
from pathotyper.stages.reporting.palette import cell_colours
from pathotyper.training.cells.presets import type_presets

api = guarded("Models", "Cell classifiers that reviewers teach from the study's own cells.")

REFUSALS = problems(403, 404)


class ModelPath(Record):
    model_id: str


class JobPath(ModelPath):
    kind: Literal["round", "map", "publish"]


class ModelEntry(Record):
    id: str
    name: str
    assay: str
    site: str | None
    """The only site that it learns from, or null for the whole study."""
    labels: int
    """Of the cells that the key may see."""
    created_at: datetime

    @classmethod
    def of(cls, model: StoredModel, **more: object) -> Self:
        return cls(**{k: v for k, v in model if k in cls.model_fields} | more)


class ModelList(Record):
    items: list[ModelEntry]
    """The newest first."""
    presets: dict[str, list[str]]
    """Ready-made lists of types."""
    in_use: list[InUse]
    """For each of the study's assays that can type cells."""


class TaughtType(Record):
    number: int
    """It stays the same when this type is renamed, or another is removed."""
    name: str
    colour: str
    labels: int
    drawn: int
    """Those of its labels that were drawn at random, less any that are stray."""


class ModelState(ModelEntry):
    strategy: Strategy
    types: list[TaughtType]
    ignored: int
    disputed: int
    stray: int
    """Labels on excluded tissue, an unfit slide or no nucleus, as the last round found them."""
    revision: int
    stale: bool
    """Labels or biopsies have changed since the last round."""
    stale_map: bool
    """They have changed since the map was drawn."""
    outdated_biopsies: int
    """They were analysed with another nucleus model, and are left out until re-analysed."""
    needs: dict[str, int]
    """How many more of each are needed before it can be published."""
    needs_for_pathotype: list[str]
    """Types that need labels before the study can be pinned to it."""
    jobs: dict[str, Job]
    last_act: int | None
    """Your latest that can be undone. An undo that names it is safe to repeat."""
    may_change: bool
    """A site's key can label for a model of the whole study, but not change or publish it."""


class Jobs(Record):
    jobs: dict[str, Job]
    """By kind."""


@api.get("/models", responses={200: ModelList} | problems(403))
def list_models() -> Response:
    """List the models"""
    items = [
        ModelEntry.of(model, labels=count)
        for model, count in models.list_models(*records_and_caller())
    ]
    in_use = list_in_use(*records_and_caller())
    return answer(ModelList(items=items, presets=type_presets(), in_use=in_use))


@api.post(
    "/models", responses={201: created("The model.", "ModelState")} | problems(403, 409, *WITH_BODY)
)
def create_model(body: NewModel) -> Response:
    """Begin a model

    The model of a site's key learns from that site alone.
    """
    model_id = models.create_model(*records_and_caller(), body)
    return answer(_state(model_id), 201, f"/v1/models/{model_id}")


@api.get("/models/<model_id>", responses={200: ModelState} | REFUSALS)
def get_model(path: ModelPath) -> Response:
    """Get a model's types, its counts of labels, and what it still needs"""
    return answer(_state(path.model_id))


@api.patch("/models/<model_id>", responses={200: ModelState} | problems(403, 404, 409, *WITH_BODY))
def change_model(path: ModelPath, body: ModelChange) -> Response:
    """Change a model's name, types or measure of uncertainty"""
    models.change_model(*records_and_caller(), path.model_id, body)
    return answer(_state(path.model_id))


@api.delete("/models/<model_id>", responses={204: None} | problems(403, 404, 409))
def delete_model(path: ModelPath) -> Response:
    """Delete a model and its labels

    For admins. A study that is pinned to one of its versions stays so.
    """
    models.delete_model(*records_and_caller(), path.model_id)
    return Response(status=204)


@api.get("/models/<model_id>/jobs", responses={200: Jobs} | REFUSALS)
def list_jobs(path: ModelPath) -> Response:
    """See how the round, the map and publishing are getting on"""
    return answer(Jobs(jobs=models.list_jobs(*records_and_caller(), path.model_id)))


@api.post("/models/<model_id>/jobs/<kind>", responses={202: Job} | problems(403, 404, 409))
def start_job(path: JobPath) -> Response:
    """Start a round, draw the map, or publish the full model

    New labels start a round by themselves.
    """
    if path.kind == "publish":
        inputs = models.read_model_status(*records_and_caller(), path.model_id).inputs
        inputs.model.require_owner(records_and_caller()[1])
        require_enough_labels(inputs)
    return answer(models.start_job(*records_and_caller(), path.model_id, TaskKind(path.kind)), 202)


def _state(model_id: str) -> ModelState:
    records, caller = records_and_caller()
    inputs, tallies, jobs, stale, last_act = models.read_model_status(records, caller, model_id)
    labels, drawn = Counter[str | None](), Counter[str | None]()
    for tally in tallies:
        labels[tally.type] += tally.cells
        drawn[tally.type] += tally.cells * (tally.drawn and not tally.stray)
    return ModelState.of(
        inputs.model,
        labels=labels.total(),
        types=[
            TaughtType(
                number=inputs.model.type_number(name),
                name=name,
                colour=colour,
                labels=labels[name],
                drawn=drawn[name],
            )
            for name, colour in cell_colours(inputs.model.type_names).items()
        ],
        ignored=labels[None],
        disputed=sum(tally.cells for tally in tallies if tally.disputed),
        stray=sum(tally.cells for tally in tallies if tally.stray and tally.type),
        stale="round" in stale,
        stale_map="map" in stale,
        outdated_biopsies=inputs.outdated if inputs.model.owned_by(caller) else 0,
        needs=still_needed(inputs)._asdict(),
        needs_for_pathotype=types_for_pathotype(inputs),
        jobs=jobs,
        last_act=last_act,
        may_change=inputs.model.owned_by(caller),
    )
