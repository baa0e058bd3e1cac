"""The database, the store and the way to the queues, as one argument."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import URL, Connection, exc, make_url

from pathotyper.core.store import FolderStore, Store
from pathotyper.errors import BrokerUnavailable, DatabaseUnavailable, InputRejected
from pathotyper.server.db.database import Database
from pathotyper.server.settings import ServiceSettings

Publish = Callable[[str, Sequence[int]], None]
"""Sends the ids of tasks to the queue of that name, as `Broker.publish` does."""

_log = logging.getLogger(__name__)


@dataclass
class Transaction:
    connection: Connection
    settings: ServiceSettings
    outbox: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The tasks to publish after the commit, by queue."""
    afterwards: list[Callable[["Transaction"], None]] = field(default_factory=list)
    """What follows the commit, in a transaction of its own. The sweeper makes up for its loss."""


@dataclass(frozen=True)
class Records:
    """The database, the store and the way to the queues. Threads may share it."""

    settings: ServiceSettings
    database: Database
    store: Store
    publish: Publish

    @contextlib.contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self.database.writing() as connection:
            transaction = Transaction(connection, self.settings)
            yield transaction
        try:
            for queue, task_ids in transaction.outbox.items():
                self.publish(queue, task_ids)
        except BrokerUnavailable as error:
            _log.warning("Tasks will be published later. %s", error)
        for step in transaction.afterwards:
            with contextlib.suppress(DatabaseUnavailable), self.writing() as later:
                step(later)


def open_records(settings: ServiceSettings, publish: Publish = lambda queue, ids: None) -> Records:
    """Return the records that the settings name, without connecting yet.

    Without `publish`, new tasks wait for the sweeper.
    """
    return Records(settings, Database(_database_url(settings)), _store(settings), publish)


def _database_url(settings: ServiceSettings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.database_file))
    with contextlib.suppress(exc.ArgumentError, ValueError):
        text = settings.database_url.get_secret_value()
        url = make_url(text)
        # After a bare @, the rest of a password would be shown in errors as the host's name.
        if text.count("@") <= 1 and url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    raise InputRejected(
        "PATHOTYPER_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME, "
        "with any @ in the password written as %40."
    )


def _store(settings: ServiceSettings) -> Store:
    if settings.s3_url is None:
        return FolderStore(settings.data.absolute() / "objects", durable=True)
    from pathotyper.core.store.s3 import S3Store

    keys = settings.s3_access_key, settings.s3_secret_key.get_secret_value()
    spool = str(settings.data.absolute()) if settings.data.is_dir() else None  # /tmp may be memory
    return S3Store(
        settings.s3_url, settings.s3_bucket, *keys, region=settings.s3_region, spool=spool
    )
