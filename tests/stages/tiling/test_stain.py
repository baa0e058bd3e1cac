import numpy as np
import pytest
from PIL import Image

from pathotyper.slides import resample
from pathotyper.stages.tiling.stain import PATCH_MPP, patch_stain, slide_stain
from tests.support.stained import DAB, EOSIN, HAEMATOXYLIN, glass, tissue

ORANGE_G = np.array([0.107, 0.368, 0.923])  # As ImageJ's colour deconvolution has it.


def patch(**stains):
    return resample(tissue(512, 512, **stains), 0.5, PATCH_MPP)


@pytest.mark.parametrize(
    ("stains", "expected"),
    [
        ({}, "H&E"),
        ({"nuclei": DAB, "cytoplasm": 0.3 * HAEMATOXYLIN}, "DAB"),
        ({"cytoplasm": 0.8 * DAB}, "DAB"),
        ({"cytoplasm": 0.9 * ORANGE_G + 0.2 * EOSIN}, "H&E with Orange G"),
        ({"cytoplasm": 0.2 * HAEMATOXYLIN}, "other"),
        ({"nuclei": np.full(3, 0.6), "cytoplasm": np.full(3, 0.3)}, "other"),
    ],
)
def test_patch_is_named_for_its_dyes(stains, expected):
    assert patch_stain(patch(**stains)) == expected


def test_small_biopsy_is_found_among_much_ink():
    ink = glass(128, 128, (30, 60, 180))
    assert slide_stain([ink] * 100 + [patch()]) == "H&E"


def test_one_pink_patch_does_not_make_an_immunostain_h_and_e():
    counterstain = patch(cytoplasm=0.2 * HAEMATOXYLIN)
    assert slide_stain([patch()] + [counterstain] * 15) == "other"


@pytest.mark.parametrize("matrix", [(0.1, 0.9, 0.8), (0.5, 0.12, 0.06)], ids=["red", "green"])
def test_one_dye_passes_for_safranin_o_where_that_is_expected(matrix):
    lone = patch(nuclei=HAEMATOXYLIN, cytoplasm=np.array(matrix))
    assert patch_stain(lone, "safranin O") == "safranin O"


def test_h_and_e_is_not_taken_for_the_safranin_o_that_was_expected():
    assert slide_stain([patch()], "safranin O") == "H&E"


def test_blue_haematoxylin_is_not_taken_for_fast_green():
    blue = np.array([0.8, 0.55, 0.22])
    assert patch_stain(patch(nuclei=1.5 * blue, cytoplasm=0.3 * EOSIN)) == "H&E"


YELLOWED, BLUISH = (1, 0.96, 0.84), (0.88, 0.95, 1)


@pytest.mark.parametrize("tint", [YELLOWED, BLUISH])
@pytest.mark.parametrize(
    ("nuclei", "cytoplasm", "is_h_and_e"),
    [
        (HAEMATOXYLIN, 0.45 * EOSIN, True),
        (DAB, 0.3 * HAEMATOXYLIN, False),
        (HAEMATOXYLIN, 0.8 * DAB, False),
    ],
)
def test_fading_and_a_tint_do_not_change_what_is_h_and_e(tint, nuclei, cytoplasm, is_h_and_e):
    faded = (patch(nuclei=0.4 * nuclei, cytoplasm=0.4 * cytoplasm) * tint).astype(np.uint8)
    assert (patch_stain(faded) == "H&E") == is_h_and_e


def test_real_faded_and_yellowed_synovium_is_h_and_e(data):
    image = np.asarray(Image.open(data / "synovium/example_image.jpg").reduce(4))[:128, :128]
    faded = (245 * (image / 245) ** 0.25 * YELLOWED).clip(0, 255).astype(np.uint8)
    assert patch_stain(faded) == "H&E"
