"""What each step reads and writes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pathotyper.analysis.analysis import Analysis
from pathotyper.analysis.artefacts import (
    BlockPixels,
    MarkerGates,
    NucleusLabels,
    Overview,
    Preview,
    Survey,
    TileEmbeddings,
    TissueLabels,
    TissueMap,
)
from pathotyper.analysis.cells import Centres, Context, Measures, Nuclei, Types
from pathotyper.models.assays import Step


class Contract(NamedTuple):
    version: int
    """Raised whenever the step would give another output for the same input."""
    reads: tuple[Step, ...]
    writes: Mapping[type, str]
    """Each kind of artefact, with the name that ends its keys. That name never changes."""
    parameters: Callable[[Analysis], object] = lambda analysis: None
    """Whatever else the output depends on. It is hashed as JSON, with objects' keys sorted."""


def _of_panel(analysis: Analysis, *fields: str) -> list[object]:
    panel = analysis.settings.panel
    return [getattr(panel, field) for field in fields if panel]


def _gates(analysis: Analysis) -> object:
    panel = analysis.settings.panel
    return panel and (panel.given_gates(analysis.biopsy.batch), list(panel.types.items()))


CONTRACTS = {
    Step.SURVEY: Contract(
        3,
        (),
        {Survey: "Survey", Overview: "Overview"},
        lambda a: (
            a.grid,
            a.assay.resolution,
            a.assay.stain,
            a.assay.accepts,
            _of_panel(a, "channels", "markers"),
        ),
    ),
    Step.CUT: Contract(2, (Step.SURVEY,), {BlockPixels: "BlockPixels", Preview: "Preview"}),
    Step.LABEL: Contract(
        2,
        (Step.CUT,),
        {TissueLabels: "TissueLabels"},
        lambda a: (
            *map(a.bundle_hashes.get, ("tissue", "refiner")),
            a.settings.vote,
            a.settings.device,
            a.assay.marrow_rules,
            a.assay.gates.min_focus,
        ),
    ),
    Step.MERGE: Contract(
        2, (Step.LABEL,), {TissueMap: "TissueMap"}, lambda a: a.assay.gives_pathotype
    ),
    Step.EMBED: Contract(
        1,
        (Step.CUT,),
        {TileEmbeddings: "TileEmbeddings"},
        lambda a: (a.bundle_hashes.get("embedding"), a.settings.device),
    ),
    Step.DETECT: Contract(
        1,
        (Step.CUT, Step.LABEL),
        {Nuclei: "Nuclei", NucleusLabels: "NucleusLabels"},
        lambda a: (a.bundle_hashes.get("nuclei"), a.settings.device, a.assay.min_nucleus_um2),
    ),
    Step.MEASURE: Contract(
        1,
        (Step.CUT, Step.DETECT),
        {Measures: "Measures", Centres: "Centres"},
        lambda a: _of_panel(a, "in_nucleus"),
    ),
    Step.CONTEXT: Contract(
        1,
        (Step.MEASURE,),
        {Context: "Context"},
        lambda a: a.settings.all_features or a.bundle_hashes.get("cells"),
    ),
    Step.GATE: Contract(1, (Step.MEASURE,), {MarkerGates: "MarkerGates"}, _gates),
    Step.TYPE: Contract(
        1, (Step.CONTEXT, Step.GATE), {Types: "Types"}, lambda a: a.bundle_hashes.get("cells")
    ),
    Step.REPORT: Contract(3, (Step.MERGE, Step.TYPE), {}),
}

WRITER = {kind: step for step, contract in CONTRACTS.items() for kind in contract.writes}

SLIDE_STEPS = (Step.SURVEY, Step.CUT)
"""The only steps that open the slide."""

SCRATCH = (BlockPixels, NucleusLabels)
"""Large artefacts that nothing reads once their block has been measured."""


def input_steps(step: Step, steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps that this one reads. One that is not among `steps` is replaced by its own."""
    for read in CONTRACTS[step].reads:
        yield from [read] if read in steps else input_steps(read, steps)


def step_versions() -> dict[str, int]:
    return {step.value: contract.version for step, contract in CONTRACTS.items()}
