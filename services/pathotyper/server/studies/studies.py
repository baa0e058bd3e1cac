"""Studies, and what each is pinned to. These are the operator's, so they take no key."""

import base64
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, select, update

from pathotyper.analysis.protocol import Protocol, choose_protocol
from pathotyper.core.schema import Record
from pathotyper.errors import BundleRejected, InputRejected
from pathotyper.models.assays import load_assay, shipped_assays
from pathotyper.models.assays.loading import with_steps
from pathotyper.models.bundles import open_bundle
from pathotyper.server.db.access import OPERATOR, SYSTEM
from pathotyper.server.db.audit import note
from pathotyper.server.db.context import Records
from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.locks import StudyLock, read_lock
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import studies
from pathotyper.server.db.text import MAX_REASON, required
from pathotyper.server.studies.pins import Pin, fetched_bundles, make_pin


class Study(Record):
    name: str
    pin: Pin
    """For the biopsies that name no assay."""
    other_pins: tuple[Pin, ...]
    """One for each other assay that a biopsy may name."""
    sites: tuple[str, ...] = ()
    """The only sites that a biopsy or key may name. If there is none, any may be named."""
    visits: tuple[str, ...] = ()
    """The only visits, likewise."""
    hides_unsigned: bool = False
    """Whether the keys and people of a site see only signed results."""
    created_at: datetime
    lock: StudyLock | None
    """While there is one, nothing in the study can change."""

    def require_listed(self, site: str | None = None, visit: str | None = None) -> None:
        """Refuse a site or visit that the study's lists leave out, and name the nearest."""
        for what, given, listed in (("site", site, self.sites), ("visit", visit, self.visits)):
            if listed and given is not None and given not in listed:
                raise InputRejected(
                    f"The study has no {what} {given!r}. The nearest that it lists is "
                    f"{_nearest(given, listed)!r}. The operator can add one with "
                    "`pathotyper studies expect`."
                )

    @property
    def pins(self) -> dict[str, Pin]:
        return {pin.assay.name: pin for pin in (self.pin, *self.other_pins)}

    @property
    def assays(self) -> list[str]:
        """Return the names of the assays that a biopsy may name, the default first."""
        return list(dict.fromkeys([*self.pins, *shipped_assays()]))


def ensure_study(records: Records, name: str) -> str:
    """Make the study if it is new, pinned to this release's defaults. Returns its name as kept."""
    name = required("study name", name)
    with records.database.reading() as connection:
        if _exists(connection, name):
            return name
    pin = make_pin(records.store, choose_protocol(pdf=True, device=records.settings.device))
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
    records: Records, name: str, reason: str, *, also: bool = False, **changes: Any
) -> Pin:
    """Pin what `proposed_protocol` makes of the changes, with this release's step versions.

    Its assay becomes the default unless `also` is set. No report changes.
    """
    reason, study = required("reason", reason, MAX_REASON), get_study(records, name)
    with proposed_protocol(records, study, **changes) as protocol:
        new = make_pin(records.store, protocol)
    default = study.pin if also else new
    _replace_pin(records, study, new, default.assay.name, OPERATOR, reason)
    return new


@contextmanager
def proposed_protocol(
    records: Records,
    study: Study,
    *,
    assay: str | None = None,
    models: Sequence[Path] = (),
    starters: bool = False,
    **options: Any,
) -> Iterator[Protocol]:
    """Yield one of the study's protocols with what is given changed, and the rest as pinned.

    `assay` names an assay of the study, a shipped recipe or a recipe file. `starters` takes this
    release's starter bundles for the kinds that are not in `models`, and its recipe if it ships
    one. `options` are as for `choose_protocol`.
    """
    named = study.pin if assay is None else study.pins.get(assay)
    recipe = named.assay if named else load_assay(str(assay))
    old = study.pins.get(recipe.name)
    chosen = old.settings.model_dump() if old else _first_options(study)
    if named and starters and recipe.name in shipped_assays():
        chosen |= recipe.gates.model_dump(include={"min_cells", "min_fragments"})
        recipe = load_assay(recipe.name)
    chosen |= {option: value for option, value in options.items() if value is not None}
    if chosen["device"] == "auto":
        chosen["device"] = records.settings.device
    replaced = {open_bundle(folder).manifest.kind for folder in models}
    hashes = old.bundle_hashes if old and not starters else {}
    kept = [sha256 for kind, sha256 in hashes.items() if kind not in replaced]
    # A recipe from a file has yet to be fitted to a lab's own tissue model.
    fitted = kept if named or (old and "compartments" not in old.assay.readouts) else ()
    with fetched_bundles(records.store, kept) as stored:
        yield choose_protocol(with_steps(recipe), [*models, *stored], fitted, **chosen)


def pin_bundle(
    records: Records, name: str, assay: str, kind: str, sha256: str | None, actor: str, reason: str
) -> None:
    """Have an assay of the study use a bundle that is in the store. Nothing else changes.

    With None, it uses what its recipe names: this release's starter, or no bundle of that kind.
    """
    reason, study = required("reason", reason, MAX_REASON), get_study(records, name)
    (old := study.pins[assay]).require_same_steps()
    hashes = filter(None, {**old.bundle_hashes, kind: sha256}.values())
    with fetched_bundles(records.store, hashes) as stored:
        fitted = old.bundle_hashes.values()
        protocol = choose_protocol(old.assay, stored, fitted, **old.settings.model_dump())
        new = make_pin(records.store, protocol)
    _replace_pin(records, study, new, study.pin.assay.name, actor, reason)


def ensure_assay(records: Records, name: str, assay: str) -> None:
    """Pin a shipped assay to the study on its first use, with this release's defaults."""
    if assay in (study := get_study(records, name)).pins:
        return
    if assay not in study.assays:
        names = ", ".join(study.assays)
        raise InputRejected(f"The study has no such assay. Choose from: {names}.")
    try:
        with proposed_protocol(records, study, assay=assay) as protocol:
            pin = make_pin(records.store, protocol)
    except BundleRejected as error:
        raise InputRejected(
            f"{error} The operator then pins it with "
            f"`pathotyper studies pin STUDY --assay {assay} --also --model BUNDLE`."
        ) from None
    with records.database.writing() as connection:
        lock_study(connection, name)
        if assay not in (study := read_study(connection, name)).pins:
            _keep_pin(connection, study, pin, study.pin.assay.name, SYSTEM, "First use")


def read_study(connection: Connection, name: str) -> Study:
    row = _row(connection, name)
    pin = Pin.model_validate_json(row.pin)
    return Study(
        name=name,
        pin=pin,
        other_pins=row.other_pins,
        sites=row.sites,
        visits=row.visits,
        hides_unsigned=row.hides_unsigned,
        created_at=row.created_at,
        lock=read_lock(connection, name),
    )


def _nearest(given: str, listed: Sequence[str]) -> str:
    def likeness(other: str) -> float:
        return SequenceMatcher(None, given.casefold(), other.casefold()).ratio()

    return max(listed, key=likeness)


def _first_options(study: Study) -> dict[str, Any]:
    """Return the options of an assay that is new to the study."""
    return {"pdf": True, "device": study.pin.settings.device}


def _replace_pin(
    records: Records, study: Study, pin: Pin, default: str, actor: str, reason: str
) -> None:
    with records.database.writing() as connection:
        lock_study(connection, study.name)
        if read_study(connection, study.name) != study:
            raise Conflict("The study was pinned by someone else meanwhile. Look at it again.")
        _keep_pin(connection, study, pin, default, actor, reason)


def _keep_pin(
    connection: Connection, study: Study, pin: Pin, default: str, actor: str, reason: str
) -> None:
    pins = study.pins | {pin.assay.name: pin}
    first = pins.pop(default).model_dump_json()
    others = [other.model_dump(mode="json") for other in pins.values()]
    change = update(studies).filter_by(name=study.name).values(pin=first, other_pins=others)
    connection.execute(change)
    pinned = pin.model_dump(mode="json")
    note(connection, study.name, actor, "study.pinned", pin=pinned, reason=reason)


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
