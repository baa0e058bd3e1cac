"""Running the network over a block's tissue, and over as little glass as possible."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pathotyper.core.arrays import Bools, Floats, Rgb
from pathotyper.geometry import STRIDE_PX, Box
from pathotyper.stages.nuclei.detection import Maps

CONTEXT_PX = 32
"""The margin that the network sees around the pixels that it is asked about."""

Runner = Callable[[Iterable[Rgb]], Iterable[Sequence[Floats]]]

_CUT_EVERY = 4
_TILE_PX = 512
_WORTH_CUTTING = 0.95


def cover(wanted: Bools, corner: tuple[int, int]) -> list[Box]:
    """Return disjoint boxes around the wanted squares of `STRIDE_PX`, of which there must be one.

    The grid of squares starts at `corner`. A box is cut in two for as long as that saves more
    glass than the new margins cost.
    """

    def shrunk(box: Box) -> Box:
        part = wanted[box.top : box.bottom, box.left : box.right]
        rows = box.top + np.flatnonzero(part.any(axis=1))
        columns = box.left + np.flatnonzero(part.any(axis=0))
        return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    def cost(boxes: Sequence[Box]) -> int:
        return sum(box.grown(CONTEXT_PX // STRIDE_PX).area for box in boxes)

    def split(box: Box) -> list[Box]:
        if wanted[box.top : box.bottom, box.left : box.right].all():
            return [box]
        # A shrunk box has a wanted square on each edge, so neither half is ever empty.
        across = range(box.left + 1, box.right, _CUT_EVERY)
        down = range(box.top + 1, box.bottom, _CUT_EVERY)
        halves = [(box._replace(right=x), box._replace(left=x)) for x in across]
        halves += [(box._replace(bottom=y), box._replace(top=y)) for y in down]
        best = min(([shrunk(a), shrunk(b)] for a, b in halves), key=cost, default=[box])
        if cost(best) > _WORTH_CUTTING * cost([box]):
            return [box]
        return [piece for half in best for piece in split(half)]

    return _in_pixels(split(shrunk(Box(0, 0, wanted.shape[1], wanted.shape[0]))), corner)


def tile(wanted: Bools, corner: tuple[int, int]) -> list[Box]:
    """Cover the wanted squares with boxes of one size, which a GPU takes as a batch.

    They may overlap.
    """
    rows, columns = wanted.shape
    height, width = (min(side, _TILE_PX // STRIDE_PX) for side in wanted.shape)
    boxes = [
        Box(left, top, left + width, top + height)
        for top in (*range(0, rows - height, height), rows - height)
        for left in (*range(0, columns - width, width), columns - width)
        if wanted[top : top + height, left : left + width].any()
    ]
    return _in_pixels(boxes, corner)


def at_tile_size(network: Runner) -> Runner:
    """Have a network see only whole tiles: a smaller image is mirrored on the right and below."""
    side = _TILE_PX + 2 * CONTEXT_PX

    def filled(image: Rgb) -> Rgb:
        missing = (0, side - image.shape[0]), (0, side - image.shape[1]), (0, 0)
        return np.pad(image, missing, mode="symmetric")

    return lambda images: network(map(filled, images))


def _in_pixels(boxes: Iterable[Box], corner: tuple[int, int]) -> list[Box]:
    return [Box(*(np.multiply(box, STRIDE_PX) + corner * 2).tolist()) for box in boxes]


def infer(network: Runner, pixels: Rgb, held: Box, boxes: Sequence[Box]) -> tuple[Maps, Box]:
    """Return the maps of `boxes` and their margins, empty in between, and the box that they span.

    `pixels` holds the box `held`.
    """
    windows = [box.grown(CONTEXT_PX) for box in boxes]
    outputs = network(pixels[window.slices_in(held)] for window in windows)
    pieces = [Maps(*m).part(w.relative_to(w)) for m, w in zip(outputs, windows, strict=True)]
    whole = Box.around(windows)
    if len(pieces) == 1:
        return pieces[0], whole
    shape, stride = (whole.height, whole.width), pieces[0].stride_px
    coarse = (whole.height // stride, whole.width // stride, pieces[0].activations.shape[2])
    maps = Maps(*(np.zeros(size, np.float32) for size in (shape, shape, (2, *shape), coarse)))
    # A margin may lie over another box, whose own maps are better there, so margins go first.
    for parts in (windows, boxes):
        for piece, window, part in zip(pieces, windows, parts, strict=True):
            source, target = (
                piece.part(part.relative_to(window)),
                maps.part(part.relative_to(whole)),
            )
            for values, place in zip(source, target, strict=True):
                place[...] = values
    return maps, whole
