"""Training images with known masks, made by laying real tissue and fat on real glass."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from pathotyper.training.networks import colour
from pathotyper.training.splits import Split
from pathotyper.training.tissue.shapes import RandomShapes, ramp
from tools.starters.tissue.network import ARTEFACT, CLASSES, FAT, GLASS, INK, STEP_PX, TISSUE
from tools.starters.tissue.sources import ink_densities, list_tiles
from tools.starters.tissue.swatches import Swatches

SIDE_PX = 128


class Picture(NamedTuple):
    pixels: Tensor
    """(n, 3, h, w) in [0, 1]."""
    shares: Tensor
    """(n, classes, h, w). They sum to less than 1 where the class is in doubt."""

    def covered(self, where: Tensor, pixels: Tensor, kind: int, sure: Tensor) -> "Picture":
        """This picture with another class laid over it."""
        is_kind = torch.arange(len(CLASSES), device=where.device).view(1, -1, 1, 1) == kind
        shares = torch.lerp(self.shares, is_kind * sure, where)
        return Picture(torch.lerp(self.pixels, pixels, where), shares)

    def showing(self, pixels: Tensor) -> "Picture":
        return Picture(pixels.clamp(0, 1), self.shares)


class Composer:
    """Makes batches from the real images of one split."""

    def __init__(self, data: Path, split: Split, device: torch.device) -> None:
        tiles = list_tiles(data, split)
        self._glass, self._tissue, self._fat = (
            Swatches(tiles, kind, device) for kind in (GLASS, TISSUE, FAT)
        )
        self._inks = torch.from_numpy(ink_densities(data)).float().to(device)

    def batch(self, count: int) -> Picture:
        """`count` images, and each class's share of the network's output squares."""
        canvas = RandomShapes(count, SIDE_PX, self._inks.device)
        picture = self._specimen(canvas)
        picture = self._folded(picture, canvas)
        picture = _defocused(_dirtied(picture, canvas), canvas)
        picture = _scanned(self._inked(picture, canvas), canvas)
        return Picture(picture.pixels, F.avg_pool2d(picture.shares, STEP_PX))

    def _specimen(self, canvas: RandomShapes) -> Picture:
        glass, everywhere = self._glass.draw(canvas)
        # Mounting medium and grime mottle real glass, and must not pass for faint fat.
        mottle = canvas.waves(10) + canvas.waves(32) + canvas.waves(80) * canvas.uniform(0, 1)
        cast = canvas.uniform(0.6, 1.4, 3) * canvas.uniform(-0.01, 0.012).clamp(min=0)
        glass = glass ** canvas.log_uniform(0.7, 2.5) * (1 - cast * (mottle + 2)).clamp(max=1)
        empty = Picture(glass, everywhere.new_zeros(1, len(CLASSES), 1, 1))
        picture = empty.covered(everywhere, glass, GLASS, everywhere)

        fat, sure = self._fat.draw(canvas, zoom=1.6)
        fat = colour.restain(fat) ** canvas.log_uniform(0.3, 1.6)
        fat = torch.lerp(fat, fat.mean(1, keepdim=True), canvas.uniform(0, 1) ** 3)
        # Fat ends at a wall, which a drawn outline lacks, so the glass beside it is in doubt.
        where = canvas.chance(0.3) * torch.maximum(canvas.outline(), canvas.chance(0.6))
        fringe = F.max_pool2d(where, 9, stride=1, padding=4) - where
        picture = Picture(picture.pixels, picture.shares * (1 - fringe))
        picture = picture.covered(where, fat, FAT, sure)

        where = canvas.chance(0.72) * torch.maximum(canvas.outline(), canvas.chance(0.25))
        picture = self._with_tissue(picture, where, canvas)
        # A band or island of other tissue, however dark, is no fold.
        band = canvas.stroke(canvas.uniform(10, 70))
        where = canvas.chance(0.25) * torch.lerp(canvas.outline(), band, canvas.chance(0.5))
        return self._with_tissue(picture, where, canvas)

    def _with_tissue(self, picture: Picture, where: Tensor, canvas: RandomShapes) -> Picture:
        """Tissue, a fifth of it as pale as oedema."""
        pixels, sure = self._tissue.draw(canvas)
        depth = torch.lerp(
            canvas.log_uniform(0.7, 1.35), canvas.log_uniform(0.15, 0.7), canvas.chance(0.2)
        )
        picture = picture.covered(where, colour.restain(pixels, 0.7) ** depth, TISSUE, sure)
        # A wide gap in real tissue is usually glass, though it may be a fat cell.
        picture.shares[:, GLASS, None] += 0.5 * where * (1 - sure)
        return picture

    def _folded(self, picture: Picture, canvas: RandomShapes) -> Picture:
        """A band in which the section lies two or three deep, and so partly out of focus."""
        band = canvas.chance(0.12) * canvas.stroke(canvas.uniform(14, 50), softness=2)
        across = canvas.side // 8
        layers = colour.blur(picture.pixels.roll((across, -across), (2, 3)), canvas.uniform(1, 2))
        folded = picture.pixels * layers.clamp(0, 1) ** canvas.uniform(1.2, 2.5)
        # Folded pale tissue is no darker than other tissue, and its nuclei still show.
        dark = F.avg_pool2d(folded.mean(1, keepdim=True), 9, 1, 4, count_include_pad=False) < 0.25
        return picture.covered(band * picture.shares[:, TISSUE, None], folded, ARTEFACT, dark * 1.0)

    def _inked(self, picture: Picture, canvas: RandomShapes) -> Picture:
        """Real green and red marker, the same with its channels shuffled, and black."""
        density = self._inks[torch.randint(len(self._inks), (canvas.count,), device=canvas.device)]
        density = density[..., None, None]
        shuffled = density.gather(1, canvas.uniform(0, 1, 3).argsort(1))
        density = torch.lerp(density, shuffled, canvas.chance(0.5))
        density = torch.lerp(density, canvas.uniform(1.5, 3.5), canvas.chance(0.15))
        density = density * canvas.log_uniform(0.7, 1.5) * canvas.uniform(0.85, 1.15, 3)
        mottle = (canvas.waves(5) + canvas.waves(24) * canvas.uniform(0, 1)) * canvas.uniform(
            0, 0.2
        )
        ink = torch.exp(-density * mottle.exp())

        # Tissue under thin pink, purple, blue or grey ink only looks deeply stained.
        red, green, blue = density.chunk(3, dim=1)
        unlike_stain = (red > 1.4 * green) | (blue > 0.85 * green + 0.2 * red)
        opacity = torch.maximum(canvas.uniform(-1, 1).clamp(min=0), 0.85 * ~unlike_stain)
        inked = ink * torch.lerp(picture.pixels, torch.ones_like(ink), opacity)
        stroke = canvas.stroke(canvas.log_uniform(20, 400), canvas.log_uniform(1, 30))
        where = canvas.chance(0.25) * torch.lerp(stroke, canvas.blob(), canvas.chance(0.2))
        return picture.covered(where, inked, INK, torch.ones_like(where))


def _dirtied(picture: Picture, canvas: RandomShapes) -> Picture:
    """Dust, and the edge of a cover slip or bubble. Neither changes the class beneath."""
    height = (canvas.waves(24) - canvas.uniform(1.8, 3.2)) * 3
    rings = ramp(0.4 - height.abs() / 2)
    specks = torch.lerp(ramp(height), rings, canvas.chance(0.4)) * canvas.chance(0.2)
    line = canvas.stroke(canvas.log_uniform(1.5, 14), canvas.uniform(1, 3)) * canvas.chance(0.15)
    on_glass = picture.shares[:, GLASS, None]
    density = torch.maximum(specks * canvas.log_uniform(0.1, 1), line * on_glass)
    density = density * canvas.log_uniform(0.5, 3)
    return picture.showing(picture.pixels * torch.exp(-density * canvas.uniform(0.93, 1.07, 3)))


def _defocused(picture: Picture, canvas: RandomShapes) -> Picture:
    """Focus so far lost that no nucleus can be outlined."""
    where = canvas.chance(0.14) * torch.maximum(canvas.outline(), canvas.chance(0.4))
    blurred = colour.blur(picture.pixels, canvas.log_uniform(3.2, 9), radius_px=20)
    shares = torch.zeros_like(picture.shares)
    shares[:, GLASS], shares[:, ARTEFACT] = picture.shares[:, GLASS], picture.shares[:, TISSUE]
    shares[:, ARTEFACT] += picture.shares[:, ARTEFACT]
    return Picture(
        torch.lerp(picture.pixels, blurred, where), torch.lerp(picture.shares, shares, where)
    )


def _scanned(picture: Picture, canvas: RandomShapes) -> Picture:
    """Tinted or dim light, soft optics, noise, compression and areas that were not scanned."""
    light = torch.lerp(canvas.uniform(0.88, 1.02), canvas.uniform(0.5, 0.9), canvas.chance(0.12))
    tint = 1 - canvas.uniform(0, 0.14, 3) * canvas.uniform(0, 1) ** 3
    soft = colour.blur(picture.pixels, canvas.uniform(0.5, 1.4))
    pixels = torch.lerp(picture.pixels, soft, canvas.chance(0.3)) * light * tint
    pixels = colour.refocus(colour.relight(pixels.clamp(0, 1), 0.7), 0.6)
    # Slides are compressed at a finer pixel size than this, so most show little of it.
    picture = picture.showing(torch.lerp(pixels, colour.compress(pixels), canvas.chance(0.4)))
    unscanned = canvas.chance(0.2) * (1 - canvas.rectangle())
    return picture.covered(unscanned, canvas.chance(0.85), GLASS, torch.ones_like(unscanned))
