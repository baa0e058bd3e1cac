"""Grey tiles on a grid over the scene, and what a pretrained network makes of each."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pathotyper.core.arrays import Bytes, Floats
from pathotyper.geometry import Box
from pathotyper.models.bundles.network import Network

_GLASS_LEVEL = 230
"""All that is paler becomes white, so that the shade of the glass tells nothing of the slide."""
_LEAST_CONTRAST = 20


def owned_tiles(core: Box, scene: Box, tile_px: int) -> Iterator[Box]:
    """Yield the tiles that are centred in a block's core, cut to the scene.

    >>> list(owned_tiles(Box(100, 0, 300, 100), Box(0, 0, 280, 120), 100))
    [Box(left=100, top=0, right=200, bottom=100), Box(left=200, top=0, right=280, bottom=100)]
    """
    within, half = core.clipped_to(scene), tile_px // 2

    def starts(low: int, high: int) -> range:
        return range(low - half + (half - low) % tile_px, high - half, tile_px)

    for top in starts(within.top, within.bottom):
        for left in starts(within.left, within.right):
            yield Box(left, top, left + tile_px, top + tile_px).clipped_to(scene)


def embed_tiles(network: Network, tiles: Iterable[Bytes]) -> Sequence[Floats]:
    """Return a vector for each grey image of shape (height, width)."""
    levelled = (np.where(tile > _GLASS_LEVEL, np.uint8(255), tile)[..., None] for tile in tiles)
    return [vector for (vector,) in network.each(levelled)]


def is_blank(tile: Bytes) -> bool:
    """Return whether a tile shows nothing, not even the wall of a fat cell."""
    return bool(np.ptp(tile) < _LEAST_CONTRAST)
