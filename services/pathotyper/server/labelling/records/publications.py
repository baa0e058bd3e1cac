"""A model's published versions. Each is a bundle in the store, and never changes."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, func, insert, select

from pathotyper.core.schema import Record
from pathotyper.core.store import Store
from pathotyper.models.bundles.selection import starter_hashes
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.context import Records
from pathotyper.server.db.layout import bundle_folder
from pathotyper.server.db.refusals import Forbidden, NotFound
from pathotyper.server.labelling.records.model_access import StoredModel, find_model, visible_models
from pathotyper.server.labelling.records.tables import publications, site_models
from pathotyper.server.studies.studies import get_study, pin_bundle, read_study
from pathotyper.training.cells.scorecard import Assessment
from pathotyper.training.cells.verdict import Verdict, judge


class Publication(Record):
    version: int
    bundle_sha256: str
    published_by: str
    created_at: datetime
    pinned: bool
    """The study's analyses use it."""
    assessment: dict[str, Any]
    """The bundle's `assessment.json`."""
    verdict: Verdict


class InUse(Record):
    """The cell classifier of an assay's new analyses."""

    assay: str
    kind: Literal["starter", "published", "other", "none"]
    """`other` came from a folder, an earlier release, or a model that the key cannot see."""
    model_id: str | None = None
    version: int | None = None


def next_publication_number(records: Records, model_id: str) -> int:
    with records.database.reading() as connection:
        latest = select(func.max(publications.c.version)).filter_by(model_id=model_id)
        return (connection.scalar(latest) or 0) + 1


def add_publication(
    connection: Connection,
    model: StoredModel,
    actor: str,
    version: int,
    sha256: str,
    assessment: Any,
) -> None:
    facts = {"model_id": model.id, "version": version, "bundle_sha256": sha256}
    row = facts | {"published_by": actor, "assessment": assessment}
    connection.execute(insert(publications), row)
    note(connection, model.study, actor, "model.published", publication=facts)


def list_publications(records: Records, caller: Caller, model_id: str) -> list[Publication]:
    """Return a model's publications, newest first."""
    with records.database.reading() as connection:
        return _publications(connection, find_model(connection, caller, model_id))


def open_publication(records: Records, caller: Caller, model_id: str, version: int) -> Store:
    """Return a store whose keys are the files of a publication's bundle."""
    return records.store.within(bundle_folder(_find(records, caller, model_id, version)[1]))


def pin_publication(
    records: Records, caller: Caller, model_id: str, version: int, reason: str
) -> None:
    """Have the study's later analyses use it. No report changes."""
    caller.require("admin")
    model, sha256 = _find(records, caller, model_id, version)
    _pin(records, caller, model.assay, sha256, reason)


def pin_starter(records: Records, caller: Caller, assay: str | None, reason: str) -> None:
    """Go back to the classifier that an assay's recipe names. The other models stay as pinned."""
    caller.require("admin")
    study = get_study(records, caller.study)
    if assay is not None and assay not in study.pins:
        raise NotFound("The study has not used such an assay.")
    _pin(records, caller, assay or study.pin.assay.name, None, reason)


def list_in_use(records: Records, caller: Caller) -> list[InUse]:
    query = select(publications.c.model_id, publications.c.version).join(site_models)
    query, found = query.where(visible_models(caller)).order_by(publications.c.version.desc()), []
    with records.database.reading() as connection:
        for assay, pin in read_study(connection, caller.study).pins.items():
            sha256 = pin.bundle_hashes.get("cells")
            same = query.where(publications.c.bundle_sha256 == sha256)
            if row := connection.execute(same).first():
                found.append(InUse(assay=assay, kind="published", **row._asdict()))
            elif sha256 in starter_hashes():
                found.append(InUse(assay=assay, kind="starter"))
            elif "cells" in pin.assay.models:
                found.append(InUse(assay=assay, kind="other" if sha256 else "none"))
    return found


def _pin(records: Records, caller: Caller, assay: str, sha256: str | None, reason: str) -> None:
    if caller.site is not None:
        raise Forbidden("A pin holds for every site, so it needs a key for the whole study.")
    pin_bundle(records, caller.study, assay, "cells", sha256, caller.actor, reason)


def _find(records: Records, caller: Caller, model_id: str, version: int) -> tuple[StoredModel, str]:
    with records.database.reading() as connection:
        model = find_model(connection, caller, model_id)
        for publication in _publications(connection, model):
            if publication.version == version:
                return model, publication.bundle_sha256
    raise NotFound("The model has no such version.")


def _publications(connection: Connection, model: StoredModel) -> list[Publication]:
    pinned = read_study(connection, model.study).pins[model.assay].bundle_hashes.get("cells")
    columns = (column for column in publications.c if column.name != "model_id")
    query = select(*columns).filter_by(model_id=model.id).order_by(publications.c.version.desc())
    return [
        Publication(
            **row._asdict(),
            pinned=row.bundle_sha256 == pinned,
            verdict=judge(Assessment.model_validate(row.assessment)),
        )
        for row in connection.execute(query)
    ]
