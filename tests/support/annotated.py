"""Small slides of three stripes (glass, pink and blue), with masks and annotations."""

import json

import numpy as np
import shapely
from PIL import Image

from tests.support.foreign_models import BLUE, PINK, WHITE

NAMES = ("glass", "muscle", "bone")


def write_geojson(path, shapes):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shape),
            "properties": {"classification": name and {"name": name}},
        }
        for name, shape in shapes
    ]
    path.write_text(json.dumps(features))


def write_slides(folder, count=2, side=384):
    for part in ("slides", "masks", "annotations"):
        (folder / part).mkdir()
    mask, third = np.tile(np.arange(side) * 3 // side, (side, 1)).astype(np.uint8), side // 3
    stripes = [(n, shapely.box(i * third, 0, (i + 1) * third, side)) for i, n in enumerate(NAMES)]
    for number in range(count):
        image = np.uint8([WHITE, PINK, BLUE])[mask] - number
        Image.fromarray(image).save(folder / "slides" / f"s{number}.png")
        Image.fromarray(mask).save(folder / "masks" / f"s{number}.png")
        write_geojson(folder / "annotations" / f"s{number}.geojson", stripes)
    return mask
