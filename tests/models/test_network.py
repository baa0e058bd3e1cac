import shutil

import numpy as np
import onnx
import pytest

from pathotyper.errors import BundleRejected
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import open_bundle, select_models
from pathotyper.models.bundles.network import Network, in_half_precision, load_network
from tests.support.stained import tissue

STARTERS = select_models(load_assay("synovium").models)


def images(*shapes):
    rng = np.random.default_rng(0)
    return [rng.integers(0, 256, (*shape, 3), dtype=np.uint8) for shape in shapes]


@pytest.mark.parametrize("bundle", [STARTERS.tissue, STARTERS.nuclei], ids=["tissue", "nuclei"])
def test_batches_give_each_image_its_own_outputs_in_order(bundle):
    network = Network(bundle.model_path, "cpu")
    given = images(*[(32, 48)] * 5, (64, 32), (32, 48))
    alone = [network(image) for image in given]
    network.batch_px = 3 * 32 * 48
    for batched, expected in zip(network.each(given), alone, strict=True):
        for output, wanted in zip(batched, expected, strict=True):
            np.testing.assert_allclose(output, wanted, atol=1e-4)


def test_only_the_next_batch_is_read_ahead():
    network = Network(STARTERS.tissue.model_path, "cpu")
    network.batch_px = 2 * 32 * 32
    waiting = iter(images(*[(32, 32)] * 20))
    next(network.each(waiting))
    assert len(list(waiting)) == 20 - 2 * 2 - 1


@pytest.mark.parametrize("bundle", [STARTERS.tissue, STARTERS.nuclei], ids=["tissue", "nuclei"])
def test_half_precision_keeps_the_outputs_types_and_nearly_their_values(bundle, tmp_path):
    halved = tmp_path / "half.onnx"
    halved.write_bytes(in_half_precision(bundle.model_path))
    assert halved.stat().st_size < 0.6 * bundle.model_path.stat().st_size
    (image,) = images((64, 64))
    outputs = (Network(model, "cpu")(image) for model in (halved, bundle.model_path))
    for half, single in zip(*outputs, strict=True):
        assert half.dtype == np.float32
        np.testing.assert_allclose(half, single, atol=0.02 * max(1, np.abs(single).max()))


def test_a_cpu_runs_the_int8_network_which_finds_nearly_the_same_pixels():
    image = tissue(128, 128)
    single = Network(STARTERS.nuclei.model_path, "cpu")(image)[0]
    int8 = load_network(STARTERS.nuclei, "cpu")(image)[0]
    assert not np.array_equal(int8, single)
    assert np.sum((int8 > 0.5) != (single > 0.5)) < 0.03 * np.sum(single > 0.5)


def test_an_altered_int8_network_is_refused(tmp_path):
    folder = shutil.copytree(STARTERS.nuclei.folder, tmp_path / "nuclei")
    shutil.copy(folder / "model.onnx", folder / "model.int8.onnx")
    with pytest.raises(BundleRejected, match="hash"):
        open_bundle(folder)


def test_a_file_that_is_no_whole_network_is_refused(tmp_path):
    cut, parted = tmp_path / "cut.onnx", tmp_path / "parted.onnx"
    cut.write_bytes(STARTERS.tissue.model_path.read_bytes()[:5000])
    onnx.save(onnx.load(STARTERS.tissue.model_path), parted, save_as_external_data=True)
    for path in (cut, parted):
        with pytest.raises(BundleRejected, match="cannot load"):
            Network(path, "cpu")
