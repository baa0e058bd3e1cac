"""Each step is declared here. The plan, the queues and the keys all follow from this table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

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
    stage: str
    """The folder in `stages/` that holds it, and so the service that runs it."""
    function: str
    """In that folder's `stage.py`. It takes the task and the workspace."""
    per: Literal["biopsy", "slide", "run", "block", "neighbourhood"]
    """What one task covers. A run is a square of blocks. A neighbourhood's task covers one block,
    and also reads those around it."""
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
        stage="tiling",
        function="survey",
        per="slide",
        version=4,
        reads=(),
        writes={Survey: "Survey", Overview: "Overview"},
        parameters=lambda a: (
            a.grid,
            a.assay.resolution,
            a.assay.stain,
            a.assay.accepts,
            _of_panel(a, "channels", "markers"),
        ),
    ),
    Step.CUT: Contract(
        stage="tiling",
        function="cut",
        per="run",
        version=3,
        reads=(Step.SURVEY,),
        writes={BlockPixels: "BlockPixels", Preview: "Preview"},
    ),
    Step.LABEL: Contract(
        stage="segmentation",
        function="label",
        per="block",
        version=2,
        reads=(Step.CUT,),
        writes={TissueLabels: "TissueLabels"},
        parameters=lambda a: (
            *map(a.bundle_hashes.get, ("tissue", "refiner")),
            a.settings.vote,
            a.settings.device,
            bool(a.assay.tissue_rules),
            a.assay.gates.min_focus,
        ),
    ),
    Step.MERGE: Contract(
        stage="segmentation",
        function="merge",
        per="slide",
        version=2,
        reads=(Step.LABEL,),
        writes={TissueMap: "TissueMap"},
        parameters=lambda a: a.assay.gives_pathotype,
    ),
    Step.EMBED: Contract(
        stage="segmentation",
        function="embed",
        per="block",
        version=1,
        reads=(Step.CUT,),
        writes={TileEmbeddings: "TileEmbeddings"},
        parameters=lambda a: (a.bundle_hashes.get("embedding"), a.settings.device),
    ),
    Step.DETECT: Contract(
        stage="nuclei",
        function="detect",
        per="block",
        version=2,
        reads=(Step.CUT, Step.LABEL),
        writes={Nuclei: "Nuclei", NucleusLabels: "NucleusLabels"},
        parameters=lambda a: (
            a.bundle_hashes.get("nuclei"),
            a.settings.device,
            a.assay.min_nucleus_um2,
        ),
    ),
    Step.MEASURE: Contract(
        stage="features",
        function="measure",
        per="block",
        version=1,
        reads=(Step.CUT, Step.DETECT),
        writes={Measures: "Measures", Centres: "Centres"},
        parameters=lambda a: _of_panel(a, "in_nucleus"),
    ),
    Step.CONTEXT: Contract(
        stage="features",
        function="context",
        per="neighbourhood",
        version=1,
        reads=(Step.MEASURE,),
        writes={Context: "Context"},
        parameters=lambda a: a.settings.all_features or a.bundle_hashes.get("cells"),
    ),
    Step.GATE: Contract(
        stage="classification",
        function="gate",
        per="slide",
        version=1,
        reads=(Step.MEASURE,),
        writes={MarkerGates: "MarkerGates"},
        parameters=_gates,
    ),
    Step.TYPE: Contract(
        stage="classification",
        function="assign_types",
        per="block",
        version=2,
        reads=(Step.CONTEXT, Step.GATE),
        writes={Types: "Types"},
        parameters=lambda a: a.bundle_hashes.get("cells"),
    ),
    Step.REPORT: Contract(
        stage="reporting",
        function="report",
        per="biopsy",
        version=3,
        reads=(Step.MERGE, Step.TYPE),
        writes={},
    ),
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


def steps_of(stage: str) -> tuple[Step, ...]:
    return tuple(step for step, contract in CONTRACTS.items() if contract.stage == stage)


def step_versions() -> dict[str, int]:
    return {step.value: contract.version for step, contract in CONTRACTS.items()}
