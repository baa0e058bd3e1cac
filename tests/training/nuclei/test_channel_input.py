import numpy as np
import pytest

from pathotyper.errors import InputRejected
from pathotyper.geometry import Box
from pathotyper.models.assays import load_assay
from pathotyper.training.nuclei.config import make_config
from pathotyper.training.nuclei.pixels import network_pixels
from pathotyper.training.user_slides import only_scene
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.outlined import write_cells


def order(folder, *markers, assay="immunofluorescence"):
    (folder / "panel.toml").write_text(PANEL, encoding="utf-8")
    return make_config(load_assay(assay), None, folder / "panel.toml", markers, whole_cells=False)


def test_model_reads_the_nuclear_stain_and_then_the_chosen_markers(tmp_path):
    assert order(tmp_path).channels == ("nuclear", "CD3", "CD11c")
    centres, types = draw_glowing(tmp_path / "a.ome.tif")
    with only_scene(tmp_path / "a.ome.tif", 0.5) as scene:
        read = network_pixels(scene, order(tmp_path, "cd11c", "DAPI"))
        whole, part = read(Box(0, 0, 400, 400)), read(Box(0, 0, 40, 12))
    x, y = centres.astype(int).T
    assert whole.shape == (400, 400, 2)
    assert whole[y, x, 0].max() < 100
    assert ((whole[y, x + 10, 1] < 150) == (types == "dendritic")).all()
    assert np.array_equal(part, whole[:12, :40])


def test_what_the_assay_cannot_read_is_refused(tmp_path):
    with pytest.raises(InputRejected, match="CD8"):
        order(tmp_path, "CD8")
    with pytest.raises(InputRejected, match="no panel"):
        order(tmp_path, assay="cartilage")
    write_cells(tmp_path / "a.png")
    with (
        only_scene(tmp_path / "a.png", 0.5) as scene,
        pytest.raises(InputRejected, match="not a fl"),
    ):
        network_pixels(scene, order(tmp_path))
