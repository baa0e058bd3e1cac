"""Running the pipeline as far as the features, from which cell classifiers learn."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pathotyper.analysis import Analysis, Workspace
from pathotyper.analysis.protocol import Protocol, choose_protocol
from pathotyper.core.store import FolderStore
from pathotyper.errors import InputRejected, PathotyperError
from pathotyper.local.run import Run
from pathotyper.local.runner import run_analyses
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import open_bundle

_AFTER_THE_FEATURES = (Step.MERGE, Step.TYPE, Step.REPORT)


def feature_protocol(bundles: Sequence[Path], assay: str = "synovium") -> Protocol:
    """Return the assay's protocol without its classifier or read-outs."""
    recipe = load_assay(assay)
    if "cells" not in recipe.models:
        raise InputRejected(f"The assay {recipe.name} uses no cell classifier.")
    shortened = {
        "steps": tuple(step for step in recipe.steps if step not in _AFTER_THE_FEATURES),
        "models": {kind: name for kind, name in recipe.models.items() if kind != "cells"},
        "readouts": (),
    }
    others = [folder for folder in bundles if open_bundle(folder).manifest.kind != "cells"]
    return choose_protocol(recipe.model_copy(update=shortened), others, all_features=True)


def measured(
    slides: Iterable[tuple[Path, Analysis]], protocol: Protocol, workers: int | None
) -> Iterator[tuple[int, Workspace]]:
    """Analyse the slides, and yield each one's index and workspace as it ends.

    A workspace lasts until the next is yielded.
    """
    with tempfile.TemporaryDirectory(prefix="pathotyper-") as scratch:
        places: dict[Run, int] = {}

        def runs() -> Iterator[Run]:
            for place, (path, analysis) in enumerate(slides):
                store = FolderStore(Path(scratch, str(place)))
                run = Run(Workspace(analysis, protocol.models, store, (path.absolute(),)))
                places[run] = place
                yield run

        for run in run_analyses(runs(), workers):
            if run.error is not None:
                raise PathotyperError(f"{run.workspace.slide_paths[0].name}: {run.error}")
            yield places[run], run.workspace
            shutil.rmtree(Path(scratch, str(places.pop(run))))
