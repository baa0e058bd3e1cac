"""The files of a report version. Versions share those that are the same."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from posixpath import dirname
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from sqlalchemy import Connection, insert, select

from pathotyper.core.store import Store
from pathotyper.core.store.seeking import SeekingReader
from pathotyper.errors import ObjectDamaged
from pathotyper.server.db.tables import file_hashes, versions

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_PIECE_BYTES = 2**20


class StoredFile(NamedTuple):
    key: str
    """Within the biopsy's folder."""
    size_bytes: int
    sha256: str | None
    """None for a file of the first release, until `reconcile` has recorded it."""

    def is_intact(self, store: Store) -> bool:
        if self.sha256 is None:
            return store.size(self.key) == self.size_bytes
        return hash_object(store, self.key) == self

    def checked_pieces(self, store: Store, what: str) -> Iterator[bytes]:
        """Yield the content, or raise `ObjectDamaged` in place of its last piece."""
        digest, left_bytes = hashlib.sha256(), self.size_bytes
        with store.reader(self.key) as stream:
            while True:
                digest.update(piece := stream.read(_PIECE_BYTES))
                left_bytes -= len(piece)
                if left_bytes <= 0 or not piece:
                    break
                yield piece
            if left_bytes or stream.read(1) or self.sha256 not in (None, digest.hexdigest()):
                raise ObjectDamaged.naming(what)
        yield piece


Files = dict[str, StoredFile]
"""By name."""


class VersionFiles:
    """Reads a version's files by name, and refuses one that has changed in the store."""

    def __init__(self, store: Store, files: Mapping[str, StoredFile]) -> None:
        self._store, self._files = store, files

    def read(self, name: str) -> bytes:
        with self.reader(name) as stream:
            return stream.read()

    def reader(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Return a stream of the file. It is read through once first, so no bad byte is sent."""
        if not self._files[name].is_intact(self._store):
            raise ObjectDamaged.naming(name)
        return self._store.reader(self._files[name].key)

    def locate(self, name: str) -> tuple[Store, str]:
        """Return the store and the key of a file, for reading parts of it unchecked."""
        return self._store, self._files[name].key

    def cells(self) -> "ParquetFile":
        """Open `cells.parquet`. Only the columns that are read are fetched, and checked."""
        # Arrow takes 40 MB, so the API loads it only once somebody looks at cells.
        from pyarrow import PythonFile
        from pyarrow.parquet import ParquetFile

        source = PythonFile(SeekingReader(*self.locate("cells.parquet")), "r")
        return ParquetFile(source, page_checksum_verification=True)


def hash_object(store: Store, key: str) -> StoredFile:
    digest, size_bytes = hashlib.sha256(), 0
    with store.reader(key) as stream:
        while piece := stream.read(_PIECE_BYTES):
            digest.update(piece)
            size_bytes += len(piece)
    return StoredFile(key, size_bytes, digest.hexdigest())


def files_by_version(connection: Connection, biopsy_id: str) -> dict[int, Files]:
    names = ("version", "folder", "files", "shared_keys")
    query = select(*(versions.c[name] for name in names)).filter_by(biopsy_id=biopsy_id)
    rows = connection.execute(query.order_by(versions.c.version)).all()
    hashes, found = _hashes(connection, biopsy_id), {}
    for row in rows:
        keys = {name: f"{row.folder}/{name}" for name in row.files} | row.shared_keys
        found[row.version] = {
            name: StoredFile(key, row.files[name], hashes.get(key)) for name, key in keys.items()
        }
    return found


def file_columns(files: Files) -> dict[str, object]:
    """Return the columns of `versions` that name its files. Its `report.json` is always its own."""
    folder = dirname(files["report.json"].key)
    return {
        "folder": folder,
        "files": {name: files[name].size_bytes for name in sorted(files)},
        "shared_keys": {name: f.key for name, f in files.items() if dirname(f.key) != folder},
    }


def record_hashes(connection: Connection, biopsy_id: str, files: Iterable[StoredFile]) -> None:
    """Keep the hashes of files that have none on record."""
    known = _hashes(connection, biopsy_id)
    new = [file for file in files if file.sha256 and file.key not in known]
    if rows := [{"biopsy_id": biopsy_id, "key": f.key, "sha256": f.sha256} for f in new]:
        connection.execute(insert(file_hashes), rows)


def _hashes(connection: Connection, biopsy_id: str) -> dict[str, str]:
    query = select(file_hashes.c.key, file_hashes.c.sha256).filter_by(biopsy_id=biopsy_id)
    return dict(connection.execute(query).all())
