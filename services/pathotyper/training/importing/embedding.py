"""An embedding bundle from a pretrained CNN, as timm loads it. Nothing is trained."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Credit, EmbeddingManifest, write_bundle
from pathotyper.models.bundles.description import describe
from pathotyper.models.bundles.folder import CARD_FILE, require_unused
from pathotyper.training.networks.export import to_onnx

MPP = 0.5
TILE_PX = 192
"""96 µm: as in the study, a little more than the largest fat cells of marrow."""
_STRIDE_PX = 32


class Texture(nn.Module):
    """The mean of each channel at each scale of a CNN, for a grey image of any size.

    The last scale alone has learnt ImageNet's objects; the earlier ones hold its textures.
    """

    def __init__(self, network: nn.Module, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.network = network
        self.mean = nn.Buffer(mean.view(-1, 1, 1))
        self.deviation = nn.Buffer(deviation.view(-1, 1, 1))

    def forward(self, grey: Tensor) -> Tensor:
        scales = self.network((grey - self.mean) / self.deviation)
        return torch.cat([scale.mean(dim=(2, 3)) for scale in scales], dim=1)


def make_embedding(source: str, out: Path) -> EmbeddingManifest:
    """Write an embedding bundle from a pretrained CNN, and return its manifest.

    `source` is a model hub's name, or a folder with the model's config.json and weights.
    """
    require_unused(out)
    network = _load(source)
    settings = network.pretrained_cfg
    assert isinstance(settings, dict)
    texture = Texture(network, *(torch.tensor(settings[key]) for key in ("mean", "std"))).eval()
    _require_convolutional(texture)
    name, licence = settings["architecture"], settings.get("license") or "not stated"
    origin = "a local folder" if Path(source).is_dir() else source
    manifest = EmbeddingManifest(
        name=name,
        version="1",
        mpp=MPP,
        tile_px=TILE_PX,
        training_data=(Credit(name=f"Pretrained {name}", source=origin, licence=licence),),
        licence=licence,
    )
    write_bundle(out, manifest, to_onnx(texture, ["embedding"], _STRIDE_PX, channels=1))
    card = [f"# {name}", "", "Embeds grey tiles.", "", "```text", *describe(manifest), "```", ""]
    (out / CARD_FILE).write_text("\n".join(card), encoding="utf-8")
    return manifest


def _load(source: str) -> nn.Module:
    if Path(source).is_dir():
        name = f"local-dir:{source}"
    else:
        name = f"hf-hub:{source}" if "/" in source else source
    try:
        network: nn.Module = timm.create_model(name, pretrained=True, features_only=True)
    except Exception as error:  # timm, the hub's client and torch share no class of error
        cause = str(error).strip().partition("\n")[0]
        raise InputRejected(
            f"{source} cannot be loaded: {cause} Give a timm model's name on the hub, such as "
            "timm/resnet18.a1_in1k, or a folder with its config.json and model.safetensors."
        ) from None
    return network


def _require_convolutional(texture: Texture) -> None:
    """A tile at an image's edge is smaller than the others, and must give as long a vector."""
    try:
        with torch.no_grad():
            shapes = {texture(torch.zeros(1, 1, px, px)).shape for px in (TILE_PX, TILE_PX // 2)}
    except (AssertionError, RuntimeError):
        shapes = set()
    if len(shapes) != 1:
        raise InputRejected("That model reads only one size of image. Choose a CNN.")
