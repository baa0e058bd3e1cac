"""A stage's view of one analysis."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from pathotyper.analysis.analysis import Analysis
from pathotyper.analysis.artefacts import Survey
from pathotyper.analysis.codec import Artefact, decode, encode
from pathotyper.analysis.keys import record_keys
from pathotyper.analysis.steps import CONTRACTS, SCRATCH, WRITER, step_versions
from pathotyper.analysis.tasks import Task
from pathotyper.analysis.tissue_rules import TissueRules, find_tissue_rules
from pathotyper.core.store import Store
from pathotyper.errors import ObjectMissing
from pathotyper.geometry import Block, Extent, Frame
from pathotyper.models.assays import Panel
from pathotyper.models.assays.panel import OTHER
from pathotyper.models.bundles import Models, TissueManifest
from pathotyper.models.bundles.channels import NUCLEAR

REPORT_PREFIX = "report"


@dataclass(frozen=True)
class Workspace:
    """The analysis, its models and slides, and the store that holds this biopsy's objects."""

    analysis: Analysis
    models: Models
    store: Store
    slide_paths: tuple[Path, ...]
    report_folder: str = REPORT_PREFIX
    scratch_folder: str = "scratch"

    @property
    def device(self) -> str:
        """Return what must run the networks, other than that for nuclei."""
        return self.analysis.settings.device.replace("cuda-nuclei", "cpu")

    @property
    def nucleus_device(self) -> str:
        return self.analysis.settings.device.replace("cuda-nuclei", "cuda")

    @property
    def step_versions(self) -> dict[str, int]:
        """Return the version of each of the assay's steps that gives this analysis's numbers."""
        versions = self._recorded.step_versions
        return {step.value: versions[step] for step in self.analysis.assay.steps}

    @cached_property
    def tissues(self) -> TissueManifest:
        """Return the manifest that names the tissue classes.

        Without a tissue model, all that is scanned is tissue.
        """
        if "tissue" in self.models.by_kind:
            named = (self.tissue_rules or self.models.tissue).manifest
            return named.with_blur() if self.analysis.assay.gates.min_focus else named
        return TissueManifest(
            name="none",
            version="",
            mpp=self.analysis.grid.mpp,
            classes=("glass", "tissue"),
            background="glass",
            excluded=(),
            training_data=(),
            licence="",
        )

    @cached_property
    def tissue_rules(self) -> TissueRules | None:
        return find_tissue_rules(self.analysis.assay, self.models)

    @property
    def cell_types(self) -> tuple[str, ...]:
        """Return the names that `Types.called` indexes.

        There are none if the assay finds no cells.
        """
        if "cells" in self.models.by_kind:
            return self.models.cells.manifest.classes
        if panel := self.gated_types:
            return (*panel.types, OTHER)
        if "nuclei" not in self.models.by_kind:
            return ()
        classes = self.models.nuclei.manifest.classes
        return classes if len(classes) > 1 else (self.analysis.assay.cell_type,)

    @property
    def markers(self) -> tuple[str, ...]:
        """Return a fluorescence assay's markers, the nuclear one first."""
        panel = self.analysis.settings.panel
        return panel.markers if panel else (NUCLEAR,)

    @property
    def gated_types(self) -> Panel | None:
        """Return the panel, if its gates type the cells.

        A model with several classes comes first.
        """
        panel = self.analysis.settings.panel
        if panel and panel.types and len(self.models.nuclei.manifest.classes) == 1:
            return panel
        return None

    def save(self, artefact: object, slide: int, block: Block | None = None) -> None:
        with self.store.writer(self.key(type(artefact), slide, block)) as stream:
            stream.write(encode(artefact))

    def load(self, kind: type[Artefact], slide: int, block: Block | None = None) -> Artefact:
        return decode(kind, self.store.read(self.key(kind, slide, block)))

    def publish(self, file_name: str) -> AbstractContextManager[BinaryIO]:
        """Open a stream for one of the files that the user receives."""
        return self.store.writer(f"{self.report_folder}/{file_name}")

    def survey(self, slide: int) -> Survey:
        if slide not in self._surveys:
            self._surveys[slide] = self.load(Survey, slide)
        return self._surveys[slide]

    def extent(self, slide: int, scene: int) -> Extent:
        return self.survey(slide).scenes[scene].extent

    def frame(self, slide: int, block: Block) -> Frame:
        return self.analysis.grid.frame(block, self.extent(slide, block.scene))

    def key(self, kind: type, slide: int, block: Block | None = None) -> str:
        """Return where an artefact is stored, as the analysis has recorded it."""
        step, keys = WRITER[kind], self._recorded.keys[slide]
        if step not in keys:
            raise ObjectMissing(f"The analysis is older than the {step} step. Re-analyse it.")
        name = CONTRACTS[step].writes[kind] + ("" if block is None else "-{}-{}-{}".format(*block))
        key = f"{keys[step]}/{name}"
        return f"{self.scratch_folder}/{key}" if kind in SCRATCH else key

    def output_keys(self, task: Task) -> list[str]:
        """Return the keys of what a task leaves for later ones."""
        kinds, blocks = CONTRACTS[task.step].writes, task.blocks or (None,)
        return [self.key(kind, task.slide, block) for kind in kinds for block in blocks]

    def stored_now(self) -> Callable[[Task], bool]:
        """Return a test of whether a task's outputs are all in the store, as it is at this call."""
        stored = self.store.keys()
        return lambda task: bool(outputs := self.output_keys(task)) and stored.issuperset(outputs)

    def release_scratch(self, slide: int, block: Block) -> None:
        for kind in SCRATCH:
            self.store.delete(self.key(kind, slide, block))

    @cached_property
    def _surveys(self) -> dict[int, Survey]:
        return {}

    @cached_property
    def _recorded(self) -> Analysis:
        """An analysis that was never stored has no keys yet, and runs this release's steps."""
        return self.analysis if self.analysis.keys else record_keys(self.analysis, step_versions())
