"""Finding a model, and which of its cells a key may see."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Table, or_, select, update

from pathotyper.annotations.shapes import class_name
from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.db.access import Caller
from pathotyper.server.db.locks import require_unlocked
from pathotyper.server.db.refusals import Forbidden, NotFound
from pathotyper.server.db.tables import IN_USE, biopsies
from pathotyper.server.db.text import is_id
from pathotyper.server.labelling.records.tables import site_models
from pathotyper.training.cells.type_names import standard_name

Strategy = Literal["entropy", "margin", "least_confidence"]


class StoredModel(Record):
    id: str
    study: str
    site: str | None
    """The only site whose cells it learns from, or None for the whole study."""
    name: str
    assay: str
    strategy: Strategy
    types: tuple[str | None, ...]
    revision: int
    """Rises with every change that a round has to catch up with."""
    created_at: datetime

    @property
    def type_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.types if name is not None)

    @property
    def removed_types(self) -> set[int]:
        return {number for number, name in enumerate(self.types) if name is None}

    def type_name(self, number: int | None) -> str | None:
        return None if number is None else self.types[number]

    def type_number(self, given: str | int) -> int:
        """Return the number of a type that is given by its name or its number."""
        if isinstance(given, int):
            if given >= len(self.types) or given in self.removed_types:
                raise InputRejected(f"The model has no type {given}. It may have been removed.")
            return given
        if (known := self.spelling(given)) is None:
            raise InputRejected(f"The model has no type {given[:64]!r}. Add it first.")
        return self.types.index(known)

    def spelling(self, name: str) -> str | None:
        """Return the type that a name stands for, whatever its case and spacing."""
        wanted = _folded(name)
        alike = (known for known in self.type_names if _folded(known) == wanted)
        return name if name in self.type_names else next(alike, None)

    def takes_in(self) -> ColumnElement[bool]:
        """Return the SQL condition for the biopsies that the model learns from."""
        in_study = (biopsies.c.study == self.study) & (biopsies.c.assay == self.assay) & IN_USE
        return in_study if self.site is None else in_study & (biopsies.c.site == self.site)

    def shows(self, caller: Caller, table: Table) -> ColumnElement[bool]:
        """Return the SQL condition for those of this model's cells that the caller may see."""
        seen = select(biopsies.c.id).where(self.takes_in(), caller.sees(biopsies))
        return (table.c.model_id == self.id) & table.c.biopsy.in_(seen)

    def owned_by(self, caller: Caller) -> bool:
        return caller.site in (None, self.site)

    def require_owner(self, caller: Caller) -> None:
        if not self.owned_by(caller):
            raise Forbidden("This model is the whole study's, so this needs a key for all of it.")


def _folded(name: str) -> str:
    return standard_name(class_name(name) or "").casefold()


def visible_models(caller: Caller) -> ColumnElement[bool]:
    """Return the SQL condition for the models that the caller may see.

    A site's key sees its site's models, and those of the whole study.
    """
    caller.require("reviewer")
    shared = (site_models.c.study == caller.study) & site_models.c.site.is_(None)
    return or_(caller.sees(site_models), shared)


def find_model(
    connection: Connection, caller: Caller, model_id: str, *, lock: bool = False
) -> StoredModel:
    if lock:  # Labels and jobs leave no audit entry, which is where other changes are refused.
        require_unlocked(connection, caller.study)
    query = select(site_models).where(site_models.c.id == model_id, visible_models(caller))
    query = query.with_for_update() if lock else query
    if not is_id(model_id) or (row := connection.execute(query).first()) is None:
        raise NotFound("There is no such model.")
    return StoredModel(**row._asdict())


def revise(connection: Connection, model: StoredModel, **changes: object) -> StoredModel:
    changes["revision"] = model.revision + 1
    connection.execute(update(site_models).where(site_models.c.id == model.id).values(changes))
    return model.model_copy(update=changes)


def lock_biopsies(connection: Connection, *which: ColumnElement[bool]) -> set[str]:
    """Keep the matching biopsies from deletion during the transaction, and return their ids."""
    query = select(biopsies.c.id).where(*which).with_for_update(read=True, key_share=True)
    return set(connection.scalars(query))
