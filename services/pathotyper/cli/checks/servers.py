"""The checks that readiness makes, and a trial write to the store."""

import uuid
from contextlib import closing

from pathotyper.errors import DatabaseUnavailable, StoreUnavailable
from pathotyper.server.settings import ServiceSettings

_NOT_YET = "none yet; `pathotyper serve` will make it"


def check_database(settings: ServiceSettings) -> str:
    from sqlalchemy.exc import DatabaseError

    from pathotyper.server.db import open_records
    from pathotyper.server.db.schema import check_schema

    if _unused(settings):
        return _NOT_YET
    records = open_records(settings)
    with closing(records.database):
        try:
            with records.database.reading():
                pass
        except DatabaseUnavailable as error:
            remedy = (
                f"Check that this user may write {settings.database_file}."
                if settings.embedded
                else "Check PATHOTYPER_DATABASE_URL, and that the server is running."
            )
            raise DatabaseUnavailable(f"{error} {remedy}") from None
        except DatabaseError:
            raise DatabaseUnavailable("The database is damaged. Restore a backup.") from None
        check_schema(records)
    return f"{'SQLite' if settings.embedded else 'PostgreSQL'}, with this release's tables"


def check_store(settings: ServiceSettings) -> str:
    from pathotyper.server.db import open_records

    if _unused(settings):
        return _NOT_YET
    store = open_records(settings).store
    store.check()
    trial = store.within(f"doctor-{uuid.uuid4().hex}")
    content = bytes(range(256)) * 256
    with trial.writer("trial") as stream:
        stream.write(content)
    try:
        if trial.read("trial") != content:
            raise StoreUnavailable("The store gave back other bytes. Check its disks.")
    finally:
        trial.delete_all()
    return f"{'a folder' if settings.embedded else 'S3'}: written, read and deleted"


def check_broker(settings: ServiceSettings) -> str:
    from pathotyper.server.tasks.broker import Broker

    if settings.embedded:
        return "none is needed by `pathotyper serve`"
    Broker(settings.require_servers()).check()
    return "lets this user declare queues and publish"


def _unused(settings: ServiceSettings) -> bool:
    """Looking would make the files."""
    return settings.embedded and not settings.database_file.exists()
