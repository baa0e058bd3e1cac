"""Studies, and what each is pinned to. These are the operator's, so they take no key."""

import base64
import secrets
import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, select, update

from pathotyper.bundles import open_bundle
from pathotyper.pipeline.protocol import choose_protocol
from pathotyper.records.access import OPERATOR
from pathotyper.records.audit import note
from pathotyper.records.context import Records
from pathotyper.records.database import hold_lock
from pathotyper.records.pins import Pin, fetch_bundle, make_pin
from pathotyper.records.refusals import Conflict, NotFound
from pathotyper.records.tables import studies
from pathotyper.records.text import MAX_REASON, required
from pathotyper.schema import Record


class Study(Record):
    name: str
    pin: Pin
    created_at: datetime


def ensure_study(records: Records, name: str) -> str:
    """Make the study if it is new, pinned to this release's defaults. Returns its name as kept."""
    name = required("study name", name)
    with records.database.reading() as connection:
        if _exists(connection, name):
            return name
    pin = make_pin(records.store, choose_protocol(pdf=True))
    with records.database.writing() as connection:
        lock_study(connection, name)
        if not _exists(connection, name):
            row = {"name": name, "pin": pin.model_dump_json(), "webhook_secret": _new_secret()}
            connection.execute(insert(studies), row)
            note(connection, name, OPERATOR, "study.created", pin=pin.model_dump(mode="json"))
    return name


def list_studies(records: Records) -> list[str]:
    with records.database.reading() as connection:
        return list(connection.scalars(select(studies.c.name).order_by(studies.c.name)))


def get_study(records: Records, name: str) -> Study:
    with records.database.reading() as connection:
        return read_study(connection, name)


def webhook_secret(records: Records, name: str) -> str:
    with records.database.reading() as connection:
        return str(_row(connection, name).webhook_secret)


def renew_webhook_secret(records: Records, name: str) -> None:
    with records.database.writing() as connection:
        lock_study(connection, name)
        _row(connection, name)
        connection.execute(update(studies).filter_by(name=name), {"webhook_secret": _new_secret()})
        note(connection, name, OPERATOR, "study.secret_renewed")


def repin_study(
    records: Records,
    name: str,
    reason: str,
    *,
    assay: str | None = None,
    models: Sequence[Path] = (),
    starters: bool = False,
    **options: Any,
) -> Pin:
    """Change what is given, and accept this release's step versions. The rest stays as pinned.

    `assay` takes that recipe from this release. `starters` takes its starter bundles for the kinds
    that are not in `models`. `options` are as for `choose_protocol`. No report changes.
    """
    reason, old = required("reason", reason, MAX_REASON), get_study(records, name).pin
    kept = old.settings.model_dump() | (old.assay.gates.model_dump() if assay is None else {})
    given = {option: value for option, value in options.items() if value is not None}
    replaced = {open_bundle(folder).manifest.kind for folder in models}
    with tempfile.TemporaryDirectory() as scratch:
        folders = list(models)
        for kind in () if starters else old.bundle_hashes.keys() - replaced:
            folders.append(Path(scratch, kind))
            folders[-1].mkdir()
            fetch_bundle(records.store, old.bundle_hashes[kind], folders[-1])
        new = make_pin(records.store, choose_protocol(assay or old.assay, folders, **kept | given))
    with records.database.writing() as connection:
        lock_study(connection, name)
        if read_study(connection, name).pin != old:
            raise Conflict("The study was pinned by someone else meanwhile. Look at it again.")
        change = update(studies).where(studies.c.name == name).values(pin=new.model_dump_json())
        connection.execute(change)
        pin = new.model_dump(mode="json")
        note(connection, name, OPERATOR, "study.pinned", pin=pin, reason=reason)
    return new


def read_study(connection: Connection, name: str) -> Study:
    row = _row(connection, name)
    return Study(name=name, pin=Pin.model_validate_json(row.pin), created_at=row.created_at)


def lock_study(connection: Connection, name: str) -> None:
    hold_lock(connection, f"study {name}")


def _exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(studies.c.name).where(studies.c.name == name)) is not None


def _row(connection: Connection, name: str) -> Any:
    if row := connection.execute(select(studies).where(studies.c.name == name)).first():
        return row
    raise NotFound(f"There is no study {name!r}. `pathotyper keys create` makes one.")


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
