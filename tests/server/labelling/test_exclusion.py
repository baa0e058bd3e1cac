import numpy as np
import pytest

from pathotyper.analysis import SceneSurvey, Survey
from pathotyper.geometry import Extent, PixelSize
from pathotyper.server.labelling.exclusion import counted_in
from tests.support.stained import tissue, workspace_of, write_tiff


@pytest.mark.parametrize(
    ("sides_um", "stain", "learnt_from"),
    [
        ((0.5, 0.6), "H&E", True),
        ((0.4, 0.7), "H&E", False),  # a square pixel of the same area would pass
        ((0.5, 0.5), "DAB", False),
    ],
)
def test_no_model_learns_from_a_slide_that_is_not_evaluable(tmp_path, sides_um, stain, learnt_from):
    workspace = workspace_of(write_tiff(tmp_path / "slide.tif", tissue(64, 64)), tmp_path)
    scene = SceneSurvey(extent=Extent(64, 64, PixelSize(*sides_um)), blocks=())
    workspace.save(Survey(format="TIFF", mpp_source="file", stain=stain, scenes=(scene,)), 0)
    assert counted_in(workspace, 0, 0)(np.zeros((1, 2))).tolist() == [learnt_from]
