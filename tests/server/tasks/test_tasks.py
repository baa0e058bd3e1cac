import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import event

from pathotyper.analysis import SceneSurvey, Survey, Task
from pathotyper.analysis.plan import plan_analysis
from pathotyper.errors import BrokerUnavailable
from pathotyper.geometry import Block, Extent, PixelSize
from pathotyper.models.assays import Step
from pathotyper.server.biopsies.changes import cancel_biopsy, correct_biopsy
from pathotyper.server.biopsies.progress import complete_plan, complete_step, read_order
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.db.columns import now
from pathotyper.server.monitoring.metrics import BacklogCollector
from pathotyper.server.tasks.leases import LeaseLost, claim, renew, set_aside
from pathotyper.server.tasks.queues import named_task
from pathotyper.server.worker.sweeping import MAX_LOSSES, reclaim, republish, sweep
from tests.support.records import finish, submit, take, tuned


def planned(records, caller, slide, side):
    """A biopsy that has been surveyed, and found to hold a square of blocks."""
    submit(records, caller, slide)
    lease = take(records)
    order = read_order(records, lease.analysis_id)
    blocks = tuple(Block(0, row, column) for row in range(side) for column in range(side))
    scene = SceneSurvey(extent=Extent(9000, 9000, PixelSize(0.5, 0.5)), blocks=blocks)
    survey = Survey(format="TIFF", mpp_source="user", stain="H&E", scenes=(scene,))
    plan = plan_analysis(order.analysis, [survey])
    complete_plan(records, lease, order, plan, {Task(Step.SURVEY)})
    return order, plan


def test_tasks_completed_at_once_in_any_order_each_run_once_after_their_needs(
    records, admin, slide
):
    records = tuned(records, window=6)
    order, plan = planned(records, admin, slide, side=5)
    done, shuffle = [Task(Step.SURVEY)], random.Random(0)
    with ThreadPoolExecutor(4) as threads:
        while [queue for queue, _ in records.publish] != ["reporting"]:
            assert 0 < len(records.publish) <= 6
            shuffle.shuffle(records.publish)
            batch = [claim(records, task_id, "t") for _, task_id in records.publish[:4]]
            del records.publish[:4]
            tasks = [named_task(lease.name) for lease in batch]
            assert all(need in done for task in tasks for need in plan.needs[task])
            list(threads.map(lambda lease: complete_step(records, lease, order, plan), batch))
            done += tasks
    assert sorted([*done, Task(Step.REPORT)]) == sorted(plan.needs)
    assert get_biopsy(records, admin, order.biopsy_id).tasks_done == len(done)


def test_downstream_goes_first_and_a_completion_does_not_read_all_tasks(records, admin, slide):
    records = tuned(records, window=1)
    order, plan = planned(records, admin, slide, side=8)
    statements = []
    event.listen(
        records.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )
    steps = []
    for _ in range(40):
        lease = claim(records, records.publish.pop()[1], "t")
        complete_step(records, lease, order, plan)
        steps.append(lease.kind)
    between_cuts = steps[1 : steps.index("cut", 1)]
    assert between_cuts.count("label") == between_cuts.count("measure") > 0
    lookups = [text for text in statements if text.startswith("SELECT tasks.name")]
    assert len(lookups) == 40
    assert all(" IN " in text for text in lookups)


def test_message_gives_one_lease_and_an_expired_holder_is_fenced_out(records, admin, slide):
    submit(records, admin, slide)
    first = take(records)
    assert claim(records, first.id, "another") is None
    assert reclaim(records) == []
    renew(tuned(records, lease_seconds=-1), first)
    assert reclaim(records) == [first]
    second = take(records)
    with pytest.raises(LeaseLost):
        renew(records, first)
    renew(records, second)


def test_task_that_kills_every_worker_fails_its_biopsy(records, admin, slide):
    biopsy = submit(records, admin, slide)
    for _ in range(MAX_LOSSES):
        assert take(tuned(records, lease_seconds=-1))
        reclaim(records)
    assert take(records) is None
    assert "lost its worker 5 times" in get_biopsy(records, admin, biopsy.id).error


def test_only_messages_that_the_consumer_has_passed_are_sent_again(records, admin, slide):
    def unreachable(queue, task_ids):
        raise BrokerUnavailable("The broker is unreachable.")

    records = tuned(records, lost_seconds=0)
    lost = submit(replace(records, publish=unreachable), admin, slide)
    for _ in range(4):
        submit(records, admin, slide)
    reached = take(records).queued_at
    records.publish.clear()
    assert [republish(records, ["tiling"], reached) for _ in range(2)] == [1, 0]
    assert take(records).biopsy_id == lost.id
    assert republish(records, ["nuclei"], now()) == 0
    assert republish(records, ["tiling"], now()) == 3


def test_analyses_beyond_the_limit_start_in_order_as_others_end(records, admin, slide):
    records = tuned(records, analyses_at_once=2)
    ids = [submit(records, admin, slide).id for _ in range(4)]
    assert [take(records).biopsy_id, take(records).biopsy_id, take(records)] == [*ids[:2], None]
    cancel_biopsy(records, admin, ids[0])
    assert [take(records).biopsy_id, take(records)] == [ids[2], None]


def test_slide_that_is_set_aside_takes_its_other_cuts_along_and_frees_its_place(
    records, admin, slide
):
    records = tuned(records, analyses_at_once=1)
    planned(records, admin, slide, side=4)
    waiting = submit(records, admin, slide)
    set_aside(records, take(records))
    assert [take(records, "slow").queue, *(take(records).queue for _ in range(3))] == ["slow"] * 4
    sweep(records)
    assert take(records).biopsy_id == waiting.id


def test_correction_does_not_wait_behind_the_backlog(records, admin, slide):
    records = tuned(records, analyses_at_once=1)
    reported = submit(records, admin, slide)
    finish(records)
    running, _ = (submit(records, admin, slide) for _ in range(2))
    correct_biopsy(records, admin, reported.id, {"visit": "2"}, "Typo")
    assert [take(records).biopsy_id for _ in range(2)] == [running.id, reported.id]
    assert take(records) is None


def test_backlog_counts_ready_tasks_by_service(records, admin, slide):
    planned(tuned(records, window=2), admin, slide, side=4)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for metric in BacklogCollector(records).collect()
        for sample in metric.samples
    }
    assert samples["pathotyper_ready_tasks", "tiling"] == 4
    assert samples["pathotyper_ready_tasks", "nuclei"] == 0
    assert samples["pathotyper_oldest_ready_task_seconds", "tiling"] > 0
    assert samples["pathotyper_biopsies", "running"] == 1
