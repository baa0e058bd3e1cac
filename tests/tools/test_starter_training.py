import numpy as np
import pytest

torch = pytest.importorskip("torch")

from pathotyper.analysis.analysis import HALO_PX
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.network import load_network
from tools.starters.tissue.evaluate import evaluate_starter
from tools.starters.tissue.network import MPP, STEP_PX, tissue_network
from tools.starters.tissue.sources import list_tiles
from tools.starters.tissue.train import train_starter

SPLITS = ("train", "validation", "test")


def test_network_sees_no_further_than_a_halo():
    torch.manual_seed(0)
    image = torch.rand(1, 3, 128, 128, requires_grad=True)
    tissue_network().eval()(image)[0, :, 16, 16].sum().backward()
    seen = np.flatnonzero(image.grad.abs().sum((0, 1, 2)))
    halo = HALO_PX * 0.5 / MPP
    assert 16 * STEP_PX - halo <= seen.min() < seen.max() < 17 * STEP_PX + halo


def test_folder_without_images_is_refused(tmp_path):
    with pytest.raises(InputRejected, match="glass or of fat"):
        train_starter(tmp_path, tmp_path / "out", 1)


def test_no_training_slide_is_scored_and_the_check_tiles_stay_out(data):
    checks = ("lympho", "tumor")
    train, validation, test = ([tile.field for tile in list_tiles(data, s)] for s in SPLITS)
    held_out = {f.patient for f in validation + test if f.path.parent.name not in checks}
    assert not held_out & {field.patient for field in train}
    assert not [field for field in train if field.path.parent.name in checks]
    assert not [field for field in train if field.path.name.startswith("test_")]


def test_training_writes_a_bundle_that_runs_and_can_be_scored(data, tmp_path):
    few = tmp_path / "data"
    (few / "nuclei" / "conic" / "images").mkdir(parents=True)
    (few / "nuclei" / "conic" / "classes").symlink_to(data / "nuclei" / "conic" / "classes")
    for image in sorted((data / "nuclei" / "conic" / "images").iterdir())[::5]:
        (few / "nuclei" / "conic" / "images" / image.name).symlink_to(image)
    (few / "tissue").mkdir()
    for name in ("gtex-adipose", "kather-2016", "pen-marks"):
        (few / "tissue" / name).symlink_to(data / "tissue" / name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tools.starters.tissue.evaluate._COMPOSED_BATCHES", 1)
        train_starter(few, tmp_path / "out", steps=2)
        scores = evaluate_starter(few, tmp_path / "out")

    bundle = open_bundle(tmp_path / "out")
    assert sorted(path.name for path in bundle.folder.iterdir()) == ["manifest.json", "model.onnx"]
    assert load_network(bundle, "cpu")(np.zeros((40, 72, 3), np.uint8))[0].shape == (5, 10, 18)
    assert scores.keys() == bundle.manifest.validation.keys()
    shares = [scores[f"real_fat_as_{name}"] for name in bundle.manifest.classes]
    assert sum(shares) == pytest.approx(1, abs=1e-3)
