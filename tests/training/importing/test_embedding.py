import numpy as np
import pytest

timm = pytest.importorskip("timm")
import torch
from timm.models._hub import save_for_hf

from pathotyper.errors import InputRejected
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.network import load_network
from pathotyper.training.importing.embedding import make_embedding


def test_a_folders_model_embeds_a_tile_of_any_size_as_timm_does(tmp_path):
    network = timm.create_model("test_resnet").eval()
    save_for_hf(network, str(tmp_path / "model"), safe_serialization=True)
    make_embedding(str(tmp_path / "model"), tmp_path / "bundle")

    tile = np.random.default_rng(0).integers(256, size=(150, 107, 1), dtype=np.uint8)
    (vector,) = load_network(open_bundle(tmp_path / "bundle"), "cpu")(tile)
    scaled = (tile / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    features = network.forward_features(torch.tensor(scaled).permute(2, 0, 1)[None].float())
    pooled = network.forward_head(features, pre_logits=True)[0].detach().numpy()
    assert vector[-len(pooled) :] == pytest.approx(pooled, abs=1e-4)
    assert str(tmp_path) not in (tmp_path / "bundle/manifest.json").read_text()


def test_a_folder_without_a_model_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputRejected, match="cannot be loaded"):
        make_embedding(str(tmp_path), tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
