"""Training the tissue model and writing its bundle."""

from pathlib import Path

import torch
from torch import Tensor

from pathotyper.models.bundles import TissueManifest, write_bundle
from pathotyper.models.bundles.network import Network
from pathotyper.training.networks.export import to_onnx
from pathotyper.training.networks.loop import (
    CHECKPOINT_FILE,
    Schedule,
    fit,
    require_resumable,
    training_device,
)
from pathotyper.training.public.datasets import LICENCE
from tools.starters.tissue.compose import Composer
from tools.starters.tissue.evaluate import score_tissue
from tools.starters.tissue.network import (
    ARTEFACT,
    CLASSES,
    FAT,
    GLASS,
    INK,
    MPP,
    STEP_PX,
    TISSUE,
    tissue_network,
)
from tools.starters.tissue.sources import CREDITS

_BATCH_BY_DEVICE = {"cuda": 192, "cpu": 16}
_HIDING_COST = 2.0
"""The added weight of calling tissue an artefact, which would hide its nuclei."""


def train_starter(data: Path, out: Path, steps: int) -> None:
    """Train on the sets under `data`, and write the bundle to the folder `out`.

    An interrupted run goes on from the checkpoint that it left in `out`.
    """
    require_resumable(out)
    device = training_device()
    composer = Composer(data, "train", device)
    torch.manual_seed(0)
    network = tissue_network()

    def batch_loss() -> Tensor:
        pixels, shares = composer.batch(_BATCH_BY_DEVICE[device.type])
        return _loss(network(pixels), shares)

    checkpoint = out / CHECKPOINT_FILE
    fit(network, batch_loss, Schedule(steps, learning_rate=6e-3), checkpoint)
    model = to_onnx(network, ["scores"], STEP_PX)
    manifest = TissueManifest(
        name="tissue",
        version="1",
        mpp=MPP,
        classes=CLASSES,
        background=CLASSES[GLASS],
        excluded=(CLASSES[ARTEFACT], CLASSES[INK]),
        marks=(CLASSES[INK],),
        hollow=(CLASSES[FAT],),
        training_data=CREDITS,
        licence=LICENCE,
    )
    write_bundle(out, manifest, model)
    scores = score_tissue(data, "validation", Network(out / manifest.model_file, "cpu"), manifest)
    write_bundle(out, manifest.model_copy(update={"validation": scores}), model)
    checkpoint.unlink()


def _loss(scores: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy where the class is known, and a further cost for hiding tissue."""
    log_chances = scores.log_softmax(1)
    log_not_artefact = log_chances[:, :ARTEFACT].logsumexp(1)
    likelihood = (shares * log_chances).sum(1) + _HIDING_COST * shares[:, TISSUE] * log_not_artefact
    return -likelihood.mean()
