"""Drawn images with their outlines."""

import json

import numpy as np
import shapely
from PIL import Image, ImageDraw

SIDE_PX, RADIUS_PX = 144, 8
COLOURS = {"Dark": (60, 40, 110), "Green": (20, 150, 110)}


def write_shapes(path, shapes):
    """`shapes` are pairs of a geometry and its class."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shape),
            "properties": {"classification": {"name": name}} if name else {},
        }
        for shape, name in shapes
    ]
    path.write_text(json.dumps(features), encoding="utf-8")
    return path


def write_cells(path, seed=0):
    """Sixteen round cells of two colours in a red matrix, at 0.5 µm/px. Returns their outlines."""
    random = np.random.default_rng(seed)
    image, cells = Image.new("RGB", (SIDE_PX, SIDE_PX), (225, 130, 135)), []
    for index in range(16):
        x, y = (18 + 36 * np.array(divmod(index, 4)) + random.integers(-6, 7, 2)).tolist()
        name = list(COLOURS)[random.integers(2)]
        ImageDraw.Draw(image).circle((x, y), RADIUS_PX, COLOURS[name])
        cells.append((shapely.Point(x + 0.5, y + 0.5).buffer(RADIUS_PX + 0.3), name))
    image.save(path)
    return cells
