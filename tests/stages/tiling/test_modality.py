import numpy as np
from PIL import Image

from pathotyper.stages.tiling.modality import is_lit


def lit_share(paths):
    planes = (np.asarray(Image.open(path).convert("L"), np.float32) for path in paths)
    return np.mean([is_lit(plane, may_be_photograph=True) for plane in planes])


def test_grey_photographs_of_dense_tissue_are_lit(data):
    assert lit_share(sorted(data.glob("nuclei/nucls/images/*"))[1::40]) > 0.8


def test_no_nuclear_stain_is_lit(data):
    assert lit_share(sorted(data.glob("fluorescence/dsb2018/images/*"))[::10]) == 0
