"""Drawn marrow of known make-up, and a stand-in for a pretrained network."""

import cv2
import numpy as np
import onnx.parser
from PIL import Image

from pathotyper.models.bundles import EmbeddingManifest, write_bundle

GLASS, PINK, BLOOD, NUCLEUS = (243, 243, 243), (222, 150, 195), (205, 60, 80), (70, 35, 110)
CORE_PX, PITCH_PX = 880, 1120


def cellular(side_px, seed=0):
    """At 0.5 µm/px: nuclei of 6 µm, 10 µm apart, on pink."""
    rng = np.random.default_rng(seed)
    image = np.full((side_px, side_px, 3), PINK, np.uint8)
    for y, x in (np.indices((side_px // 20,) * 2).reshape(2, -1).T * 20 + 10).tolist():
        cv2.circle(image, (x + rng.integers(-2, 3), y + rng.integers(-2, 3)), 6, NUCLEUS, -1)
    noisy = cv2.GaussianBlur(image, (0, 0), 1) + rng.normal(0, 3, image.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def with_fat(image, every_px, radius_px=50):
    for y, x in np.ndindex(len(image) // every_px, len(image) // every_px):
        centre = (x * every_px + every_px // 2, y * every_px + every_px // 2)
        cv2.circle(image, centre, radius_px, GLASS, -1)
    return image


def draw_array(path, fat_every_px):
    """Cores at the (row, column) keys, with a fat cell at each step of the values' pixels."""
    rows, columns = np.max(list(fat_every_px), axis=0) + 1
    scan = np.full((rows * PITCH_PX, columns * PITCH_PX, 3), GLASS, np.uint8)
    disc = np.hypot(*(np.indices((CORE_PX, CORE_PX)) - CORE_PX / 2)) < CORE_PX / 2
    for seed, ((row, column), every_px) in enumerate(fat_every_px.items()):
        core = cellular(CORE_PX, seed)
        core = with_fat(core, every_px) if every_px else core
        scan[row * PITCH_PX + 100 :, column * PITCH_PX + 100 :][:CORE_PX, :CORE_PX][disc] = core[
            disc
        ]
    Image.fromarray(scan).save(path, compress_level=1)
    return path


def write_embedding_bundle(folder, tile_px=192):
    """Its vector is a tile's mean, greatest and least grey level."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        levels (uint8[n, h, w, 1] pixels) => (float[n, 3] embedding) {
            grey = Cast<to = 1>(pixels)
            mean = ReduceMean<axes = [1, 2], keepdims = 0>(grey)
            greatest = ReduceMax<axes = [1, 2], keepdims = 0>(grey)
            least = ReduceMin<axes = [1, 2], keepdims = 0>(grey)
            embedding = Concat<axis = 1>(mean, greatest, least)
        }""")
    manifest = EmbeddingManifest(
        name="levels", version="1", mpp=0.5, tile_px=tile_px, training_data=(), licence=""
    )
    write_bundle(folder, manifest, model.SerializeToString())
    return folder
