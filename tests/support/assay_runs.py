"""A whole analysis in the test's own process, which saves starting one."""

from pathotyper.analysis import Biopsy
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.core.store import FolderStore
from pathotyper.local.run import Run
from pathotyper.stages.execution import execute


def analyse(slides, folder, assay, mpp=None, roi=None, biopsy=None, **options):
    """Returns the folder of outputs. `slides` is a path, or a list of a biopsy's levels."""
    paths = slides if isinstance(slides, list) else [slides]
    levels = tuple(SlideRequest(path, mpp, roi) for path in paths)
    request = BiopsyRequest("biopsy", biopsy or Biopsy(), levels)
    protocol = choose_protocol(assay, **options)
    run = Run(protocol.workspace(request, protocol.freeze(request), FolderStore(folder / "store")))
    while task := run.take():
        execute(task, run.workspace)
        run.finish(task)
    return folder / "store/report"
