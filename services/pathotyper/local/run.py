"""The state of one analysis while the local runner drives it."""

import heapq

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.plan import Plan, plan_analysis, plan_surveys
from pathotyper.analysis.scheduler import ready_tasks, settled_tasks, urgency
from pathotyper.errors import PathotyperError
from pathotyper.models.assays import Step


class Run:
    """Hands out ready tasks and hears how they ended. It resumes from whatever is stored."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.error: PathotyperError | None = None
        self.failed_task: Task | None = None
        self._running = 0
        self._surveyed = False
        self._most_running = len(workspace.analysis.slides)
        self._follow(plan_surveys(workspace.analysis))
        self._plan_the_rest_when_surveyed()

    @property
    def ended(self) -> bool:
        return not self._running and not self._ready

    @property
    def share_done(self) -> float:
        return len(self._finished) / len(self._plan.needs) if self._surveyed else 0.0

    def take(self) -> Task | None:
        """Return the most urgent ready task, which now counts as running, or None."""
        if not self._ready or self._running >= self._most_running:
            return None
        self._running += 1
        return heapq.heappop(self._ready)[1]

    def finish(self, task: Task) -> None:
        self._running -= 1
        if self.error is not None:
            return
        self._finished.add(task)
        if task.step is Step.MEASURE:
            self.workspace.release_scratch(task.slide, task.block)
        for released in ready_tasks(self._plan, self._finished, after=task):
            heapq.heappush(self._ready, (urgency(released), released))
        self._plan_the_rest_when_surveyed()

    def fail(self, task: Task, error: PathotyperError) -> None:
        self._running -= 1
        self._ready.clear()
        if self.error is None:
            self.error, self.failed_task = error, task

    def _plan_the_rest_when_surveyed(self) -> None:
        if self.ended and not self._surveyed:
            self._surveyed = True
            analysis = self.workspace.analysis
            surveys = [self.workspace.survey(slide) for slide in range(len(analysis.slides))]
            # A lone block's steps are over before a second process could load its libraries.
            self._most_running = sum(len(survey.blocks) or 1 for survey in surveys)
            self._follow(plan_analysis(analysis, surveys))

    def _follow(self, plan: Plan) -> None:
        self._plan = plan
        self._finished = settled_tasks(plan, self.workspace.stored_now())
        self._ready = sorted((urgency(task), task) for task in ready_tasks(plan, self._finished))
