"""The steps from survey to merge, in this process."""

import tempfile
from pathlib import Path

from pathotyper.analysis import Biopsy, Task, TissueMap
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.core.store import FolderStore
from pathotyper.models.assays import Step
from pathotyper.stages.segmentation.stage import label, merge
from pathotyper.stages.tiling.stage import cut, survey


def labelled(slide, mpp, bundles, folder, **options):
    protocol = choose_protocol(models=bundles, **options)
    request = BiopsyRequest("slide", Biopsy(), (SlideRequest(slide, mpp, None),))
    store = FolderStore(Path(tempfile.mkdtemp(dir=folder)))
    workspace = protocol.workspace(request, protocol.freeze(request), store)
    survey(Task(Step.SURVEY), workspace)
    for block in workspace.survey(0).blocks:
        cut(Task(Step.CUT, 0, (block,)), workspace)
        label(Task(Step.LABEL, 0, (block,)), workspace)
    return workspace


def tissue_map(*arguments, **options):
    workspace = labelled(*arguments, **options)
    merge(Task(Step.MERGE), workspace)
    return workspace.load(TissueMap, 0)
