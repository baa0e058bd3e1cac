from pathotyper.server.biopsies.changes import cancel_biopsy
from pathotyper.server.tasks.leases import claim
from pathotyper.server.worker import attempts
from pathotyper.server.worker.pool import Pool
from pathotyper.server.worker.resources import TaskResources
from tests.support.records import new_caller, noise_slide, records, submit

__all__ = ["records"]


def test_cancel_while_a_task_is_passed_to_another_queue_ends_no_consumer(
    records, tmp_path, monkeypatch
):
    caller = new_caller(records)
    biopsy = submit(records, caller, noise_slide(tmp_path))
    ((_, task_id),) = records.publish
    claimed = []

    def claim_then_cancel(*arguments):
        claimed.append(claim(*arguments))
        cancel_biopsy(records, caller, biopsy.id)
        return claimed[0]

    monkeypatch.setattr(attempts, "claim", claim_then_cancel)
    assert (
        attempts.Attempts(records, TaskResources(records), Pool()).handle(["slow"], task_id) is None
    )
    assert [lease.id for lease in claimed] == [task_id]
