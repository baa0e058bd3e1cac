"""What a model's rounds give: batches to label, heat maps, and the map of its cells."""

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.models import REFUSALS, ModelPath
from pathotyper.server.api.routes.specification import WITH_BODY, answer, guarded, problems
from pathotyper.server.labelling.heat import HeatMap
from pathotyper.server.labelling.records import batches, round_results
from pathotyper.server.labelling.records.batches import Batch, Kind
from pathotyper.server.labelling.records.places import SceneAddress
from pathotyper.server.labelling.records.round_results import MapPoint, ScoredScene

api = guarded("Rounds", "After new labels, a quick model is fitted and scores every cell.")


class WantedBatch(Record):
    kind: Kind = "uncertain"
    size: int = Field(default=16, ge=1, le=96)


class ScoredScenes(Record):
    items: list[ScoredScene]
    """The most uncertain first."""


class CellMap(Record):
    items: list[MapPoint]
    """Empty until the `map` job has run."""


@api.post(
    "/models/<model_id>/batches", responses={200: Batch} | problems(403, 404, 409, *WITH_BODY)
)
def take_batch(path: ModelPath, body: WantedBatch) -> Response:
    """Take the next cells to label

    They come from the last round that finished, and no other key gets them for 15 minutes.
    """
    return answer(batches.take_batch(*records_and_caller(), path.model_id, body.kind, body.size))


@api.get("/models/<model_id>/scenes", responses={200: ScoredScenes} | REFUSALS)
def list_scored_scenes(path: ModelPath) -> Response:
    """List the scenes that the last round read"""
    return answer(
        ScoredScenes(items=round_results.list_scenes(*records_and_caller(), path.model_id))
    )


@api.get("/models/<model_id>/heat", responses={200: HeatMap} | REFUSALS)
def get_round_heat(path: ModelPath, query: SceneAddress) -> Response:
    """Get the last round's uncertainty over a scene"""
    return answer(round_results.read_heat(*records_and_caller(), path.model_id, query))


@api.get("/models/<model_id>/map", responses={200: CellMap} | REFUSALS)
def get_cell_map(path: ModelPath) -> Response:
    """Get the UMAP of a sample of the cells"""
    return answer(CellMap(items=round_results.read_map(*records_and_caller(), path.model_id)))
