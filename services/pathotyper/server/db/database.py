"""Connections, transactions and locks, alike on SQLite and PostgreSQL."""

import copy
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Self

import sqlalchemy
from sqlalchemy import URL, Connection, event, exc, func, select
from sqlalchemy.engine import ExceptionContext

from pathotyper.errors import DatabaseUnavailable, InputRejected

_SQLITE_PRAGMAS = ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON")
_FILL = f"CREATE TABLE IF NOT EXISTS room AS SELECT zeroblob({8 * 2**20})"
_READ_ONLY, _LOCK_NOT_AVAILABLE = "25006", "55P03"
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "client_encoding": "utf8",
    # A pooler in transaction mode may give each transaction another session.
    "prepare_threshold": None,
    # A server or client that has vanished must not hold a request, or a lock, for ever.
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
}


class Database:
    """A SQLite or PostgreSQL database.

    It connects on first use, so it may be made before a fork or before the server is up.
    """

    def __init__(self, url: URL) -> None:
        self._is_sqlite = url.get_backend_name() == "sqlite"
        if self._is_sqlite and sqlite3.sqlite_version_info < (3, 35):  # it brought RETURNING
            raise InputRejected(
                f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. "
                "Install Pathotyper in a Python from uv or conda."
            )
        # SQLite's own waiting for its one writer is by sleeps, and is not fair.
        self._turn: AbstractContextManager[Any] = (
            threading.Lock() if self._is_sqlite else nullcontext()
        )
        self.engine = sqlalchemy.create_engine(
            url,
            connect_args={"timeout": 30} if self._is_sqlite else _POSTGRES_OPTIONS,
            pool_size=10,
            max_overflow=-1 if self._is_sqlite else 10,
            pool_pre_ping=not self._is_sqlite,
            # Under a stricter default, a transaction would not see what a lock's last holder wrote.
            isolation_level=None if self._is_sqlite else "READ COMMITTED",
            hide_parameters=True,
        )
        self._connect: Callable[[], AbstractContextManager[Connection]] = self.engine.connect
        if self._is_sqlite:
            event.listen(self.engine, "connect", _set_sqlite)
        else:
            event.listen(self.engine, "begin", _limit_idling)
        event.listen(self.engine, "handle_error", _leave_replica)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _reported(), self._connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """Yield a database for one thread, all of whose reads see the same moment."""
        with self.reading() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            still = copy.copy(self)
            still._connect = lambda: nullcontext(connection)
            yield still

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is committed unless the block raises."""
        with _reported(), self._turn, self.engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def reserve_room(self) -> None:
        """Grow SQLite's file and its log, so that a full disk can still be recorded as the cause.

        Neither gives back room that it once had, as long as a connection stays open.
        """
        with suppress(DatabaseUnavailable):
            for statement in (_FILL, "DROP TABLE IF EXISTS room"):
                with self.writing() as connection:
                    connection.exec_driver_sql(statement)

    def close(self) -> None:
        self.engine.dispose()


def hold_lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Keep others who name this lock waiting until the transaction ends.

    Those who hold it `shared` do not wait for each other.
    To rule out deadlock, locks are taken in this order: a study's, a biopsy's, the audit trail's.
    A writer on SQLite already has the whole database to itself.
    """
    if connection.dialect.name == "postgresql":
        take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(take(zlib.crc32(name.encode()))))


def _set_sqlite(connection: Any, record: object) -> None:
    connection.isolation_level = None
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    # Its own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _limit_idling(connection: Connection) -> None:
    """For each transaction, since behind a pooler the session is not ours."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")


def _leave_replica(context: ExceptionContext) -> None:
    """After a fail-over, open connections may lead to a server that now only reads."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise DatabaseUnavailable("The database has no connection to spare.") from error
    except exc.DBAPIError as error:
        if not (isinstance(error, exc.OperationalError) or error.connection_invalidated):
            raise
        if getattr(error.orig, "sqlstate", None) == _LOCK_NOT_AVAILABLE:
            raise DatabaseUnavailable(
                "The database cannot be changed while another program, such as a backup, holds its "
                "tables (lock timeout). Nothing was changed. Try again when that has ended."
            ) from error
        cause = str(error.orig).partition("\n")[0].rstrip(".")
        raise DatabaseUnavailable(f"The database cannot be used: {cause}.") from error
