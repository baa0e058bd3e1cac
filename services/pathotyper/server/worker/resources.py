"""What a task needs at hand: its analysis, plan, bundles and slide. Each is fetched once."""

import functools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.plan import Plan, plan_analysis
from pathotyper.analysis.steps import SLIDE_STEPS
from pathotyper.core.store import Store
from pathotyper.errors import PathotyperError
from pathotyper.models.bundles import Models, open_bundle
from pathotyper.server.biopsies.progress import Order, read_order
from pathotyper.server.biopsies.slide_copies import SLIDE, copy_slide, disk_cache
from pathotyper.server.db import Records, layout
from pathotyper.server.studies.pins import fetch_bundle
from pathotyper.slides import slide_sha256


class TaskResources:
    def __init__(self, records: Records) -> None:
        settings = records.settings
        self._records = records
        self._cache = disk_cache(settings)
        remembered = functools.lru_cache(maxsize=2 * settings.analyses_at_once)
        self.order = remembered(functools.partial(read_order, records))
        self.plan = remembered(self._plan)
        self._open_bundle = remembered(open_bundle)

    def objects(self, order: Order) -> Workspace:
        """Return a workspace without models or slides, for loading and removing what is stored."""
        store = self._records.store.within(layout.biopsy_folder(order.biopsy_id))
        scratch = layout.scratch_folder(order.id)
        return Workspace(order.analysis, Models({}), store, (), scratch_folder=scratch)

    @contextmanager
    def workspace(self, order: Order, task: Task) -> Iterator[Workspace]:
        """Yield a task's workspace, whose files the cache keeps until the block ends."""
        workspace = self.objects(order)
        with ExitStack() as held:
            bundles = {}
            for kind, sha256 in order.analysis.bundle_hashes.items():
                fill = functools.partial(fetch_bundle, self._records.store, sha256)
                folder = held.enter_context(self._cache.fetch(f"bundle-{sha256}", fill))
                bundles[kind] = self._open_bundle(folder)
            paths: tuple[Path, ...] = ()
            if task.step in SLIDE_STEPS:
                name = f"{SLIDE}-{order.biopsy_id}-{task.slide}"
                fill = functools.partial(_fetch_slide, workspace.store, order, task.slide)
                # A task opens its own slide only, so the other places need no file.
                paths = (held.enter_context(self._cache.fetch(name, fill)) / SLIDE,)
                paths *= len(order.slides)
            yield replace(workspace, models=Models(bundles), slide_paths=paths)

    def cached(self, kind: str) -> dict[str, str]:
        """Return the biopsy of each entry of a kind in the disk cache, by the entry's name."""
        return {name: name.split("-")[1] for name in self._cache.names() if name.startswith(kind)}

    def evict(self, name: str) -> None:
        self._cache.evict(name)

    def _plan(self, analysis_id: str) -> Plan:
        order = self.order(analysis_id)
        surveys = map(self.objects(order).survey, range(len(order.slides)))
        return plan_analysis(order.analysis, list(surveys))


def _fetch_slide(store: Store, order: Order, position: int, folder: Path) -> None:
    slide = order.slides[position]
    if slide_sha256(copy_slide(store, slide, position, folder)) != slide.sha256:
        raise PathotyperError(
            "The stored slide no longer matches its hash. Delete the biopsy and send it again."
        )
