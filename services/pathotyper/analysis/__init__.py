"""An analysis: its inputs, steps and plan, what each task stores, and its quality checks."""

from pathotyper.analysis.analysis import Analysis, Biopsy, Criterion, Settings, SlideInput
from pathotyper.analysis.artefacts import (
    NO_HOST,
    OUTSIDE,
    UNREADABLE,
    BlockPixels,
    Channel,
    Fragment,
    MarkerGate,
    MarkerGates,
    NucleusLabels,
    Overview,
    Preview,
    SceneSurvey,
    Survey,
    TileEmbeddings,
    TissueLabels,
    TissueMap,
    TissueRegion,
)
from pathotyper.analysis.storage import Workspace
from pathotyper.analysis.tasks import Task

__all__ = [
    "NO_HOST",
    "OUTSIDE",
    "UNREADABLE",
    "Analysis",
    "Biopsy",
    "BlockPixels",
    "Channel",
    "Criterion",
    "Fragment",
    "MarkerGate",
    "MarkerGates",
    "NucleusLabels",
    "Overview",
    "Preview",
    "SceneSurvey",
    "Settings",
    "SlideInput",
    "Survey",
    "Task",
    "TileEmbeddings",
    "TissueLabels",
    "TissueMap",
    "TissueRegion",
    "Workspace",
]
