"""An analysis as a graph of tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pathotyper.analysis import Analysis, Survey, Task
from pathotyper.analysis.steps import input_steps
from pathotyper.geometry import Block
from pathotyper.models.assays import Step

_RUN_SIDE = 2
"""Blocks are cut in squares of this side, so that few halos are decoded twice."""


@dataclass(frozen=True)
class Plan:
    needs: Mapping[Task, tuple[Task, ...]]
    """Every task, upstream first, with the tasks that must finish before it."""
    feeds: Mapping[Task, Sequence[Task]]
    """The same edges, reversed."""


def plan_surveys(analysis: Analysis) -> Plan:
    """The first tasks. Only the surveys can tell what else there is to do."""
    return _plan({Task(Step.SURVEY, slide): () for slide in range(len(analysis.slides))})


def plan_analysis(analysis: Analysis, surveys: Sequence[Survey]) -> Plan:
    """Every task of the assay's steps, given the survey of each slide."""
    embeds = "embedding" in analysis.bundle_hashes
    steps = [step for step in analysis.assay.steps if embeds or step is not Step.EMBED]
    needs = {
        task: before
        for slide, survey in enumerate(surveys)
        for task, before in _slide_tasks(slide, survey.blocks, steps)
        if task.step in steps
    }
    if Step.REPORT in steps:
        awaited = {task for before in needs.values() for task in before}
        needs[Task(Step.REPORT)] = tuple(task for task in needs if task not in awaited)
    return _plan(needs)


def _slide_tasks(
    slide: int, blocks: Sequence[Block], steps: Sequence[Step]
) -> Iterator[tuple[Task, tuple[Task, ...]]]:
    survey = Task(Step.SURVEY, slide)
    yield survey, ()

    runs: dict[tuple[int, int, int], list[Block]] = {}
    for block in blocks:
        square = (block.scene, block.row // _RUN_SIDE, block.column // _RUN_SIDE)
        runs.setdefault(square, []).append(block)
    cuts = [Task(Step.CUT, slide, tuple(run)) for run in runs.values()]
    yield from ((cut, (survey,)) for cut in cuts)
    cut_of = {block: cut for cut in cuts for block in cut.blocks}

    def on(block: Block, step: Step) -> Task:
        if step is Step.CUT:
            return cut_of[block]
        return Task(step, slide, () if step is Step.GATE else (block,))

    for step in (Step.LABEL, Step.EMBED, Step.DETECT, Step.MEASURE, Step.CONTEXT, Step.TYPE):
        if step is Step.TYPE:
            yield Task(Step.GATE, slide), (survey, *(on(block, Step.MEASURE) for block in blocks))
        reads = list(dict.fromkeys(input_steps(step, steps)))
        for block in blocks:
            around = block.neighbours() if step is Step.CONTEXT else []
            sources = [block, *(neighbour for neighbour in around if neighbour in cut_of)]
            yield on(block, step), tuple(on(source, read) for source in sources for read in reads)
    yield Task(Step.MERGE, slide), (survey, *(on(block, Step.LABEL) for block in blocks))


def _plan(needs: Mapping[Task, tuple[Task, ...]]) -> Plan:
    feeds: dict[Task, list[Task]] = {task: [] for task in needs}
    for task, before in needs.items():
        for earlier in before:
            feeds[earlier].append(task)
    return Plan(needs, feeds)
