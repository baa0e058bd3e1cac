from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pathotyper.analysis import Analysis, Biopsy, SceneSurvey, Settings, SlideInput, Survey, Task
from pathotyper.analysis.plan import plan_analysis
from pathotyper.analysis.scheduler import ready_tasks, settled_tasks, urgency
from pathotyper.geometry import Block, Extent, PixelSize
from pathotyper.models.assays import Step, load_assay

places = st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=12)


SYNOVIUM = load_assay("synovium")


def plan_of(*slides, steps=SYNOVIUM.steps):
    analysis = Analysis(
        biopsy=Biopsy(),
        slides=[SlideInput(sha256="0")] * len(slides),
        assay=SYNOVIUM.model_copy(update={"steps": steps}),
        bundle_hashes={},
        settings=Settings(),
    )
    extent = Extent(99_999, 99_999, PixelSize(0.5, 0.5))
    scenes = [SceneSurvey(extent=extent, blocks=[(0, *p) for p in sorted(s)]) for s in slides]
    surveys = [Survey(format="", mpp_source="file", stain="H&E", scenes=[s]) for s in scenes]
    return plan_analysis(analysis, surveys)


def played(plan, pick):
    order, finished = [], set()
    ready = ready_tasks(plan, finished)
    while ready:
        task = pick(ready)
        ready.remove(task)
        order.append(task)
        finished.add(task)
        ready += ready_tasks(plan, finished, after=task)
    return order


@given(places, places, st.randoms())
def test_in_any_order_each_task_runs_once_and_after_what_it_reads(first, second, random):
    order = played(plan_of(first, second), random.choice)
    assert len(set(order)) == len(order)
    assert order[-1] == Task(Step.REPORT)
    when = {(t.step, t.slide, b): i for i, t in enumerate(order) for b in t.blocks or [None]}
    chain = [Step.CUT, Step.LABEL, Step.DETECT, Step.MEASURE, Step.CONTEXT, Step.TYPE]
    for slide, blocks in enumerate((first, second)):
        for row, column in blocks:
            times = [when[step, slide, (0, row, column)] for step in chain]
            assert when[Step.SURVEY, slide, None] < times[0]
            assert times == sorted(times)
            assert times[1] < when[Step.MERGE, slide, None]
            near = [(r, c) for r, c in blocks if abs(r - row) <= 1 and abs(c - column) <= 1]
            assert all(when[Step.MEASURE, slide, (0, *place)] < times[4] for place in near)


def test_downstream_first_keeps_the_pixels_of_one_run_at_a_time():
    plan = plan_of({(row, column) for row in range(10) for column in range(10)})
    stored = most = 0
    for task in played(plan, lambda ready: min(ready, key=urgency)):
        stored += {Step.CUT: len(task.blocks), Step.MEASURE: -1}.get(task.step, 0)
        most = max(most, stored)
    assert most == 4


def test_the_tissue_map_is_joined_while_other_cores_still_have_blocks_to_search():
    order = played(plan_of({(0, 0), (0, 1), (1, 0)}), lambda ready: min(ready, key=urgency))
    steps = [task.step for task in order]
    assert steps[steps.index(Step.MERGE) :].count(Step.DETECT) == 3


def test_a_blank_slide_is_still_reported():
    assert [task.step for task in played(plan_of(set()), min)] == ["survey", "merge", "report"]


def test_steps_that_the_recipe_leaves_out_are_not_planned():
    plan = plan_of({(0, 0), (0, 1)}, steps=(Step.SURVEY, Step.CUT, Step.LABEL))
    assert Counter(task.step for task in plan.needs) == {"survey": 1, "cut": 1, "label": 2}


def test_released_pixels_are_cut_again_only_for_a_task_that_reads_them():
    plan = plan_of({(0, 0), (4, 4)})
    lost = Task(Step.MEASURE, 0, (Block(0, 4, 4),))

    def to_run(*missing):
        def is_stored(task):
            scratch = task.step in (Step.CUT, Step.DETECT, Step.REPORT)
            return not scratch and (task.step, task.blocks) not in missing

        return [task.step for task in plan.needs if task not in settled_tasks(plan, is_stored)]

    assert to_run() == ["report"]
    unmeasured = [(step, lost.blocks) for step in (Step.MEASURE, Step.CONTEXT, Step.TYPE)]
    assert to_run(*unmeasured) == ["cut", "detect", "measure", "context", "type", "report"]
