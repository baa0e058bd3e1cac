"""Training the cell network on labels that may leave a cell's type partly open."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.networks.loop import Schedule, fit, training_device
from tools.starters.cells.augmentation import restained_views, warped_views
from tools.starters.cells.dataset import Folders, Source, atlas_sources, public_source
from tools.starters.cells.labels import TYPES
from tools.starters.cells.network import CellNetwork

BATCH = 128
PUBLIC_SETS = ("conic", "consep", "nucls")
_SHARES = {
    "random": 0.12,
    "ranked": 0.38,
    "region": 0.15,
    "follicle": 0.05,
    "conic": 0.2,
    "consep": 0.04,
    "nucls": 0.06,
}
"""Of a batch, by how a label came about or by its public set."""
_SLIP = 0.01
"""The chance that a label is simply wrong, which bounds what any one label can cost."""


def training_sources(folders: Folders) -> list[Source]:
    public = [public_source(folders, name, "train") for name in PUBLIC_SETS]
    return atlas_sources(folders, "train") + public


class Batches:
    """Draws labelled cells at random, as another laboratory might have shown them."""

    def __init__(self, sources: Sequence[Source], plasma_emphasis: float) -> None:
        """A plasma cell is drawn `plasma_emphasis` times as often as another of its kind."""
        self._images = [image for source in sources for image in np.asarray(source.tiles.pixels)]
        starts = np.cumsum([0, *(len(source.tiles.pixels) for source in sources[:-1])])
        tiles = [source.tiles.tile + start for source, start in zip(sources, starts, strict=True)]
        self._tile = np.concatenate(tiles)
        self._centres_px = np.vstack([source.tiles.centres_px for source in sources])
        self._running_chance = _chances(sources, plasma_emphasis).cumsum()
        self._random = np.random.default_rng(0)
        self.fits = np.vstack([source.fits for source in sources])
        self.measures = np.vstack([source.tiles.measures for source in sources])

    def draw(self) -> tuple[Ints, Tensor]:
        """Return some rows of `fits` and `measures`, and those cells' views."""
        running = self._running_chance
        rows = running.searchsorted(self._random.uniform(0, running[-1], BATCH))
        images = [self._images[number] for number in self._tile[rows]]
        epithelial = self.fits[rows].argmax(axis=1) == TYPES.index("epithelial")
        views = warped_views(images, self._centres_px[rows], epithelial, self._random)
        return rows, restained_views(views)


def train_network(batches: Batches, steps: int, checkpoint: Path) -> CellNetwork:
    network, device = CellNetwork(), training_device()

    def batch_loss() -> Tensor:
        rows, views = batches.draw()
        with torch.autocast(device.type, torch.bfloat16):
            odds = network(views.to(device))[:, : len(TYPES)]
        fits = torch.from_numpy(batches.fits[rows]).to(device)
        return -torch.log(_SLIP + (odds.float().softmax(1) * fits).sum(1)).mean()

    return fit(network, batch_loss, Schedule(steps, learning_rate=3e-3), checkpoint)


def _chances(sources: Sequence[Source], plasma_emphasis: float) -> Floats:
    """Give each kind of label its share of a batch. A case's regions weigh as their root."""
    kinds, weights = [], []
    for source in sources:
        kinds.append(np.where(source.draws == "public", source.name, source.draws))
        plasma = source.fits.argmax(axis=1) == TYPES.index("plasma")
        weight = np.where(plasma, plasma_emphasis, 1.0)
        for nuclei in map(source.drawn, ("region", "follicle")):
            weight[nuclei] /= len(nuclei) ** 0.5
        weights.append(weight)
    kind, weight = np.concatenate(kinds), np.concatenate(weights)
    chances = np.zeros(len(kind))
    for name, share in _SHARES.items():
        chances[kind == name] = share * weight[kind == name] / weight[kind == name].sum()
    return chances
