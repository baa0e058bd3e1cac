"""What is needed to tell which nucleus a new label means."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select

from pathotyper.analysis import Workspace
from pathotyper.server.db.access import Caller
from pathotyper.server.db.biopsies import find_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.db.refusals import Conflict
from pathotyper.server.db.tables import biopsies
from pathotyper.server.labelling.records.model_access import StoredModel, find_model
from pathotyper.server.labelling.records.places import Place
from pathotyper.server.labelling.records.sources import all_sources
from pathotyper.server.labelling.records.tables import PLACE, cells


def known_places(
    records: Records, caller: Caller, model_id: str, biopsy_ids: Collection[str]
) -> set[Place]:
    """Return the places of these biopsies' cells that have been labelled or handed out."""
    query = select(*(cells.c[name] for name in PLACE)).where(cells.c.biopsy.in_(biopsy_ids))
    with records.database.reading() as connection:
        seen = find_model(connection, caller, model_id).shows(caller, cells)
        return set(map(Place._make, connection.execute(query.where(seen))))


def find_workspaces(
    records: Records, caller: Caller, model_id: str, biopsy_ids: Collection[str]
) -> dict[str, Workspace]:
    with records.database.reading() as connection:
        seen = find_model(connection, caller, model_id).takes_in(), caller.sees(biopsies)
        sources = all_sources(records, connection, *seen, biopsies.c.id.in_(biopsy_ids))
    return {source.biopsy_id: source.workspace for source in sources}


class LabelLookup(NamedTuple):
    model: StoredModel
    workspace: Workspace


def find_label_lookup(
    records: Records, caller: Caller, model_id: str, biopsy_id: str
) -> LabelLookup:
    """Return the biopsy's cells, whichever nucleus model found them: a label outlasts that."""
    with records.database.reading() as connection:
        model = find_model(connection, caller, model_id)
        this = biopsies.c.id == find_biopsy(connection, caller, biopsy_id).id
        sources = all_sources(records, connection, model.takes_in(), this)
    if not sources:
        raise Conflict(
            "The biopsy has no report with cells, or is of another assay or site than the model."
        )
    return LabelLookup(model, sources[0].workspace)
