import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
pytest.importorskip("timm")

from pathotyper.bundles import open_bundle
from pathotyper.bundles.network import load_network
from pathotyper.nuclei.detection import Maps
from pathotyper.training.loop import Schedule, fit
from pathotyper.training.nuclei import targets, train
from pathotyper.training.nuclei.lessons import lesson
from pathotyper.training.nuclei.network import OFFSET_UNIT_PX, Prediction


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
    course = train.Course(one_nucleus)
    torch.manual_seed(0)
    crops, _ = train._cut_maps(course._labels, course._sampler.draw(8))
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
    maps = lesson(Gradient(), (0.003 * x + 0.007 * y).expand(3, -1, -1))
    assert maps.shape == (11, 20, 28)
    assert maps[2:4, 10, 14].tolist() == pytest.approx([0.006, 0.014], abs=1e-5)


def test_training_writes_a_bundle_that_the_pipeline_can_run(one_nucleus):
    train.train_nuclei(one_nucleus, one_nucleus / "bundle", steps=2, crops=2)
    bundle = open_bundle(one_nucleus / "bundle")
    maps = Maps(*load_network(bundle, "cpu")(np.zeros((48, 80, 3), np.uint8)))
    assert (maps.foreground.shape, maps.offsets_px.shape) == ((48, 80), (2, 48, 80))
    assert maps.stride_px == 4
    assert b"network.py" not in bundle.model_path.read_bytes()


def test_an_interrupted_fit_goes_on_from_its_checkpoint(tmp_path):
    calls = []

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
    assert len(calls) == 1001 + 200
