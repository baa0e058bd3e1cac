"""Scenes whose classes are drawn, with a stand-in network that reads the class from the pixel."""

import numpy as np

from pathotyper.analysis import BlockPixels
from pathotyper.geometry import Block, Box, Extent, Grid, PixelSize
from pathotyper.models.bundles import TissueManifest
from pathotyper.stages.segmentation.classes import Segmenter
from pathotyper.stages.segmentation.labels import label_block

GLASS, TISSUE, FAT, ARTEFACT, INK = range(5)
MANIFEST = TissueManifest(
    name="drawn",
    version="1",
    mpp=1.0,
    classes=("glass", "tissue", "fat", "artefact", "ink"),
    background="glass",
    excluded=("artefact", "ink"),
    marks=("ink",),
    hollow=("fat",),
    training_data=(),
    licence="none",
)


def read_classes(images):
    for image in images:
        classes = image[2::4, 2::4, 0]
        yield [np.stack([classes == code for code in range(5)]).astype(np.float32)]


def labelled_blocks(drawing, region_um=None, unreadable=(), block_px=256):
    """The frame and labels of each block of a drawing at 0.5 µm/px."""
    height, width = drawing.shape
    extent, grid = Extent(width, height, PixelSize(0.5, 0.5)), Grid(0.5, block_px, 48)
    scene = Box(0, 0, width, height)
    whole = np.pad(drawing, 64, constant_values=255)
    blocks = {}
    for place in np.ndindex(grid.shape(extent)):
        frame = grid.frame(Block(0, *place), extent)
        pixels = np.dstack([whole[frame.padded.slices_in(scene.grown(64))]] * 3)
        block = BlockPixels(("red", "green", "blue"), pixels, np.reshape(unreadable, (-1, 4)))
        labels = label_block(block, frame, scene, region_um, Segmenter(read_classes, MANIFEST))
        blocks[Block(0, *place)] = frame, labels
    return blocks
