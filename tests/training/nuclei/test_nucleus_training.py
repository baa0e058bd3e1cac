from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

torch = pytest.importorskip("torch")
pytest.importorskip("timm")

from skimage.color import rgb_from_hed

from pathotyper.errors import InputRejected
from pathotyper.models.bundles import open_bundle, select_models
from pathotyper.models.bundles.network import Network, load_network
from pathotyper.slides.stains import restained
from pathotyper.stages.nuclei.detection import Maps
from pathotyper.training.networks import loop
from pathotyper.training.networks.loop import Schedule, fit
from pathotyper.training.nuclei import dataset, fluorescence_augment, targets
from pathotyper.training.nuclei.distillation import teacher_maps
from pathotyper.training.nuclei.examples import Example
from pathotyper.training.nuclei.network import OFFSET_UNIT_PX, Exported, Prediction
from pathotyper.training.nuclei.warm_start import warm_student
from tests.support.stained import tissue
from tools.starters.nuclei import recipes
from tools.starters.nuclei.train import train_afresh


@pytest.fixture
def one_nucleus(tmp_path):
    """A data folder of one field, with a dark ellipse centred at (70, 50) µm / 2."""
    y, x = np.mgrid[:240, :280] + 0.5
    inside = ((x - 140) / 24) ** 2 + ((y - 100) / 14) ** 2 < 1
    image = np.where(inside[..., None], [60, 30, 110], [240, 190, 220]).astype(np.uint8)
    for folder, picture in (("images", image), ("instances", inside.astype(np.uint16))):
        (tmp_path / "nuclei" / "nuinsseg" / folder).mkdir(parents=True)
        Image.fromarray(picture).save(tmp_path / "nuclei" / "nuinsseg" / folder / "organ_01.png")
    return tmp_path


def test_offsets_point_to_the_centre_however_a_crop_is_turned(one_nucleus):
    one = dataset.DeviceDataset(recipes.he_training_set(one_nucleus))
    torch.manual_seed(0)
    crops, _ = dataset._cut_maps(one._labels, one._sampler.draw(8))
    y, x = np.mgrid[:128, :128]
    for crop in crops.cpu().numpy():
        cover = crop[targets.FOREGROUND][0]
        centre = [np.average(axis, weights=cover) for axis in (x, y)]
        votes = (np.stack([x, y]) + crop[targets.OFFSETS] * OFFSET_UNIT_PX)[:, cover > 0.999]
        assert np.abs(votes.T - centre).max() < 0.15


def test_symmetries_of_a_lesson_are_undone():
    class Gradient:
        """Its offsets are the image's own gradient, which turns with the image."""

        magnification = 2

        def __call__(self, views):
            grey = torch.nn.functional.avg_pool2d(views[:, :1], 2)
            dy, dx = torch.gradient(grey, dim=(2, 3))
            types = torch.nn.functional.avg_pool2d(grey, 4).expand(-1, 7, -1, -1)
            return Prediction(torch.cat([grey, grey, dx, dy], 1), types, types)

    y, x = torch.meshgrid(torch.arange(40.0), torch.arange(56.0), indexing="ij")
    maps = teacher_maps(Gradient(), (0.003 * x + 0.007 * y).expand(3, -1, -1))
    assert maps.shape == (11, 20, 28)
    assert maps[2:4, 10, 14].tolist() == pytest.approx([0.006, 0.014], abs=1e-5)


def test_training_writes_a_bundle_that_the_pipeline_can_run(one_nucleus):
    training_set, manifest = recipes.he_training_set(one_nucleus), recipes._HE_MANIFEST
    train_afresh(training_set, manifest, one_nucleus / "bundle", 2, None, crops=2)
    bundle = open_bundle(one_nucleus / "bundle")
    maps = Maps(*load_network(bundle, "cpu")(np.zeros((48, 80, 3), np.uint8)))
    assert (maps.foreground.shape, maps.offsets_px.shape) == ((48, 80), (2, 48, 80))
    assert maps.stride_px == 4
    assert len(bundle.manifest.file_hashes) == 2
    assert not any(b"network.py" in file.read_bytes() for file in bundle.folder.iterdir())


def test_restaining_scales_each_stains_optical_density():
    amounts = np.array([[[0.8, 0.3, 0.0]]])
    plain, wanted = (255 * np.exp(-(amounts * by) @ rgb_from_hed) for by in (1, (0.5, 2, 1)))
    assert restained(plain.round().astype(np.uint8), 0.5, 2) == pytest.approx(wanted, abs=2.5)


def test_warm_start_gives_the_maps_of_the_bundle_that_it_was_read_from():
    start = select_models({"nuclei": "nuclei"}).nuclei
    image = tissue(64, 96)
    with torch.no_grad():
        network = Exported(warm_student(start, start.manifest))
        maps = network(torch.tensor(image)[None].permute(0, 3, 1, 2) / 255)
    expected = Network(start.model_path, "cpu")(image)
    assert expected[0].max() > 0.9
    for ours, theirs in zip(maps[:3], expected, strict=False):
        assert np.allclose(ours[0], theirs, atol=1e-3)


def test_border_weight_is_the_bell_of_the_distances_to_the_two_nearest_cells():
    instances = np.zeros((30, 70), dtype=np.int32)
    instances[5:20, 5:15], instances[8:22, 17:27], instances[5:20, 55:65] = 1, 2, 4
    distances = np.sort([ndimage.distance_transform_edt(instances != n) for n in (1, 2, 4)], axis=0)
    expected = np.exp(-((distances[0] + distances[1]) ** 2) / (2 * 2.5**2))
    assert np.allclose(targets.border_nearness(instances), expected, atol=0.002)
    assert expected[12, 15] > 0.4


def test_background_teaches_nothing_where_not_every_cell_was_outlined():
    instances, complete = np.zeros((40, 80), dtype=np.uint8), np.zeros((20, 40), dtype=bool)
    instances[10:20, 10:20], complete[:, :20] = 1, True
    example = Example(
        np.zeros((20, 40, 3), np.uint8), instances, np.ones((1, 1)), complete=complete
    )
    maps = targets.target(example, targets.Weighting(25, borders=3))
    assert maps[:, :20, targets.FOREGROUND_WEIGHT].min() == 1
    assert not maps[:, 20:].any()


def test_varied_fluorescence_stays_a_number_on_white_that_rounding_made_whiter():
    torch.manual_seed(0)
    varied = fluorescence_augment.augment(torch.full((16, 2, 32, 32), 1 + 1e-6))
    assert ((varied > 0) & (varied <= 1)).all()


def test_an_interrupted_fit_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    calls = []
    # Each step takes a second, so the last checkpoint is from the last minute.
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: len(calls)))

    def fitted(stop_after):
        network = torch.nn.Linear(1, 1, bias=False)

        def loss():
            calls.append(None)
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            return (network.weight - 3).square().sum()

        return fit(network, loss, Schedule(1200, 0.05, weight_decay=0), tmp_path / "checkpoint")

    with pytest.raises(KeyboardInterrupt):
        fitted(stop_after=1001)
    assert fitted(stop_after=None).weight.item() == pytest.approx(3, abs=1e-3)
    assert 1001 + 200 <= len(calls) <= 1001 + 200 + 60

    torch.save({"epoch": 3}, tmp_path / "checkpoint")
    with pytest.raises(InputRejected, match="another program's"):
        fitted(stop_after=None)
