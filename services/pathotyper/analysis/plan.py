"""An analysis as a graph of tasks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pathotyper.analysis import Analysis, Survey, Task
from pathotyper.analysis.steps import CONTRACTS, input_steps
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
    """Return the plan of the first tasks. Only the surveys can tell what else there is to do."""
    return _plan({Task(Step.SURVEY, slide): () for slide in range(len(analysis.slides))})


def plan_copy() -> Plan:
    """Return the plan of a signed or corrected copy, which runs no step again but the last."""
    return _plan({Task(Step.REPORT): ()})


def plan_analysis(analysis: Analysis, surveys: Sequence[Survey]) -> Plan:
    """Return the plan of every task of the assay's steps, given the survey of each slide."""
    steps = [step for step in analysis.assay.steps if _can_run(step, analysis)]
    needs = {
        task: before
        for slide, survey in enumerate(surveys)
        for task, before in _slide_tasks(slide, survey.blocks, steps)
    }
    if Step.REPORT in steps:
        awaited = {task for before in needs.values() for task in before}
        needs[Task(Step.REPORT)] = tuple(task for task in needs if task not in awaited)
    return _plan(needs)


def _can_run(step: Step, analysis: Analysis) -> bool:
    """An optional model may be missing. Only `embed` is then of no use."""
    return step is not Step.EMBED or step.model in analysis.bundle_hashes


def _slide_tasks(
    slide: int, blocks: Sequence[Block], steps: Sequence[Step]
) -> Iterator[tuple[Task, tuple[Task, ...]]]:
    """Yield each task of one slide, upstream first, with those that it waits for."""
    runs: dict[tuple[int, int, int], list[Block]] = {}
    for block in blocks:
        square = (block.scene, block.row // _RUN_SIDE, block.column // _RUN_SIDE)
        runs.setdefault(square, []).append(block)
    run_of = {block: run for run in map(tuple, runs.values()) for block in run}

    def on(block: Block, step: Step) -> Task:
        per = CONTRACTS[step].per
        return Task(
            step, slide, () if per == "slide" else run_of[block] if per == "run" else (block,)
        )

    def inputs(step: Step, sources: Iterable[Block]) -> tuple[Task, ...]:
        return tuple(dict.fromkeys(on(block, read) for block in sources for read in reads[step]))

    reads = {step: tuple(input_steps(step, steps)) for step in steps}
    for step in steps:
        match CONTRACTS[step].per:
            case "slide":  # It waits for the survey even if that found no blocks.
                survey = () if step is Step.SURVEY else (Task(Step.SURVEY, slide),)
                yield Task(step, slide), (*survey, *inputs(step, blocks))
            case "run":
                for run in runs.values():
                    yield on(run[0], step), inputs(step, run)
            case "block":
                for block in blocks:
                    yield on(block, step), inputs(step, [block])
            case "neighbourhood":
                for block in blocks:
                    around = (other for other in block.neighbours() if other in run_of)
                    yield on(block, step), inputs(step, [block, *around])


def _plan(needs: Mapping[Task, tuple[Task, ...]]) -> Plan:
    feeds: dict[Task, list[Task]] = {task: [] for task in needs}
    for task, before in needs.items():
        for earlier in before:
            feeds[earlier].append(task)
    return Plan(needs, feeds)
