"""The contract between the stages: an analysis, its tasks, and what each task stores."""

from pathotyper.workspace.analysis import Analysis, Biopsy, Criterion, Settings, SlideInput
from pathotyper.workspace.artefacts import (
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
from pathotyper.workspace.storage import Workspace
from pathotyper.workspace.tasks import Task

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
