"""The tasks that belong to no analysis."""

from posixpath import dirname

from pathotyper.server.biopsies.progress import kept_files
from pathotyper.server.db import Records, layout
from pathotyper.server.tasks.leases import Lease, finish_chore
from pathotyper.server.tasks.queues import TaskKind
from pathotyper.server.worker.steps import Settle
from pathotyper.server.worker.webhooks import deliver


def do_chore(records: Records, lease: Lease) -> Settle:
    match TaskKind(lease.kind):
        case TaskKind.WEBHOOK:
            return deliver(records, lease)
        case TaskKind.EXPIRE:
            records.store.within(layout.upload_folder(lease.name)).delete_all()
        case _:
            _tidy(records, lease.biopsy_id, lease.name)

    def settle() -> None:
        with records.writing() as transaction:
            finish_chore(transaction, lease)

    return settle


def _tidy(records: Records, biopsy_id: str, analysis_id: str) -> None:
    store = records.store.within(layout.biopsy_folder(biopsy_id))
    if (kept := kept_files(records, biopsy_id)) is None:
        store.delete_all()
    elif analysis_id:
        store.within(layout.scratch_folder(analysis_id)).delete_all()
        folder = layout.reports_folder(analysis_id)
        written = {f"{folder}/{key}" for key in store.within(folder).keys()}  # noqa: SIM118
        used = written & {file.key for file in kept}
        for unused_try in set(map(dirname, written)) - set(map(dirname, used)):
            store.within(unused_try).delete_all()
        for key in written - used:
            store.delete(key)
