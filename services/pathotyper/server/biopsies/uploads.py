"""Resumable uploads. Each chunk is an object, and the row says which of them count."""

import shutil
import uuid
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from pathotyper.core.schema import Record
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.repeats import scoped
from pathotyper.server.db.access import Caller
from pathotyper.server.db.columns import now
from pathotyper.server.db.context import Records, Transaction
from pathotyper.server.db.layout import upload_folder
from pathotyper.server.db.refusals import Conflict, NotFound
from pathotyper.server.db.tables import uploads
from pathotyper.server.db.text import is_id
from pathotyper.server.tasks.queues import TaskKind, add_chore

MAX_CHUNKS = 10_000
_PIECE_BYTES = 2**20


class UploadIncomplete(Conflict):
    """A biopsy names an upload that has not all arrived."""


class Upload(Record):
    id: str
    size_bytes: int
    received_bytes: int
    """The offset of the next chunk."""
    expires_at: datetime
    """Each chunk puts it off."""


def begin_upload(
    records: Records, caller: Caller, size_bytes: int, key: str | None = None
) -> Upload:
    """Begin an upload, or return the unfinished one that has this `key` and size."""
    # The rest of an id is random, since the chunks of an ended upload may await removal.
    stem = "" if key is None else scoped(caller, f"{size_bytes} {key}")[:32]
    begun = select(uploads).where(uploads.c.id.startswith(stem), uploads.c.expires_at > now())
    upload = Upload(
        id=stem + uuid.uuid4().hex,
        size_bytes=size_bytes,
        received_bytes=0,
        expires_at=_expiry(records),
    )
    owner = {"study": caller.study, "site": caller.site}
    with records.database.writing() as connection:
        if stem and (row := connection.execute(begun).first()):
            return _upload(row)
        connection.execute(insert(uploads), upload.model_dump() | owner | {"chunks": []})
    return upload


def get_upload(records: Records, caller: Caller, upload_id: str) -> Upload:
    with records.database.reading() as connection:
        return _upload(_find(connection, caller, upload_id))


def append_chunk(
    records: Records, caller: Caller, upload_id: str, offset: int, pieces: Iterable[bytes]
) -> Upload:
    """Add a chunk, whole or not at all: if iterating over `pieces` raises, nothing is kept.

    Raises `Conflict` unless `offset` is the number of bytes received so far.
    """
    with records.database.reading() as connection:
        size_bytes = _at_offset(connection, caller, upload_id, offset).size_bytes
    folder, name, end = records.store.within(upload_folder(upload_id)), uuid.uuid4().hex, offset
    with folder.writer(name) as stream:
        for piece in pieces:
            if (end := end + len(piece)) > size_bytes:
                raise InputRejected(f"The chunk goes past the upload's {size_bytes} bytes.")
            stream.write(piece)
        if end == offset:
            raise InputRejected("The chunk is empty.")
    try:
        with records.database.writing() as connection:
            chunks = [*_at_offset(connection, caller, upload_id, offset).chunks, name]
            values = {"chunks": chunks, "received_bytes": end, "expires_at": _expiry(records)}
            change = update(uploads).where(uploads.c.id == upload_id).values(values)
            return _upload(connection.execute(change.returning(uploads)).one())
    except (Conflict, NotFound):
        folder.delete(name)
        raise


def complete_upload(records: Records, caller: Caller, upload_id: str) -> Upload:
    """Return the upload, or raise `UploadIncomplete` if some of it has not arrived."""
    return _upload(_complete(records, caller, upload_id))


def assemble_upload(records: Records, caller: Caller, upload_id: str, target: Path) -> None:
    """Write a complete upload to a local file."""
    chunks = _complete(records, caller, upload_id).chunks
    folder = records.store.within(upload_folder(upload_id))
    with target.open("wb") as file:
        for name in chunks:
            with folder.reader(name) as stream:
                shutil.copyfileobj(stream, file, _PIECE_BYTES)


def abort_upload(records: Records, caller: Caller, upload_id: str) -> None:
    with records.writing() as transaction:
        _find(transaction.connection, caller, upload_id)
        end_uploads(transaction, caller, [upload_id])


def use_up_uploads(transaction: Transaction, caller: Caller, upload_ids: Sequence[str]) -> None:
    """End the uploads of a new biopsy, or raise `NotFound` if one was given up meanwhile."""
    for upload_id in sorted(upload_ids):
        _find(transaction.connection, caller, upload_id)
    end_uploads(transaction, caller, upload_ids)


def end_uploads(transaction: Transaction, caller: Caller, upload_ids: Sequence[str]) -> None:
    if upload_ids:
        _end(transaction, caller.sees(uploads), uploads.c.id.in_(upload_ids))


def expire_uploads(transaction: Transaction) -> None:
    _end(transaction, uploads.c.expires_at < now())


def _end(transaction: Transaction, *which: Any) -> None:
    ended = transaction.connection.scalars(delete(uploads).where(*which).returning(uploads.c.id))
    for upload_id in ended.all():
        add_chore(transaction, TaskKind.EXPIRE, biopsy_id="", name=upload_id)


def _find(connection: Connection, caller: Caller, upload_id: str) -> Row[Any]:
    alive = uploads.c.expires_at > now()
    query = select(uploads).where(uploads.c.id == upload_id, caller.sees(uploads), alive)
    if not is_id(upload_id) or (row := connection.execute(query.with_for_update()).first()) is None:
        raise NotFound("There is no such upload. It may have expired, or become a biopsy.")
    return row


def _complete(records: Records, caller: Caller, upload_id: str) -> Row[Any]:
    with records.database.reading() as connection:
        row = _find(connection, caller, upload_id)
    if row.received_bytes < row.size_bytes:
        raise UploadIncomplete(
            f"The upload has {row.received_bytes} of its {row.size_bytes} bytes."
        )
    return row


def _at_offset(connection: Connection, caller: Caller, upload_id: str, offset: int) -> Row[Any]:
    row = _find(connection, caller, upload_id)
    if offset != row.received_bytes:
        raise Conflict(f"The next chunk of this upload starts at byte {row.received_bytes}.")
    if len(row.chunks) >= MAX_CHUNKS:
        raise Conflict(
            f"An upload has at most {MAX_CHUNKS:,} chunks. Begin again with larger ones."
        )
    return row


def _upload(row: Row[Any]) -> Upload:
    return Upload(**{name: getattr(row, name) for name in Upload.model_fields})


def _expiry(records: Records) -> datetime:
    return now(records.settings.upload_hours * 3600)
