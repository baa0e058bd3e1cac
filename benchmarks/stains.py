"""How the call and the shares move when the same real tissue is stained, scanned or cut otherwise.

    python -m benchmarks.stains ATLAS

ATLAS holds clones of the cases below, which are of the test split. Each gives its fullest square
of 1.25 mm.
"""

import io
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile
from PIL import Image

from pathotyper.geometry import Box
from tests.support.analyses import analyze_all, share
from tools.starters.atlas import list_cases, open_pyramid

CASES = ("BS27", "erosion", "giardia", "molluscum-contagiosum")
SIDE_PX, GAP_PX = 5000, 400


def fullest_square(pyramid):
    overview = pyramid.read(pyramid.case.box.coarsened(32), halvings=5)
    stained = np.float32(overview.max(axis=2) - overview.min(axis=2) > 12)
    fullness = cv2.blur(stained, (SIDE_PX // 32,) * 2, borderType=cv2.BORDER_CONSTANT)
    x, y = (32 * np.array(cv2.minMaxLoc(fullness)[3]) + pyramid.case.box[:2]).tolist()
    return pyramid.read(Box(x, y, x, y).grown(SIDE_PX // 2))


def compressed(image):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=75)
    return np.asarray(Image.open(stream))


def toned(image, curve):
    return cv2.LUT(image, (255 * curve(np.arange(256) / 255)).round().astype(np.uint8))


def in_pieces(image):
    side = SIDE_PX // 5
    pieces = image.reshape(5, side, 5, side, 3)
    apart = np.pad(pieces, ((0, 0), (0, GAP_PX), (0, 0), (0, GAP_PX), (0, 0)), constant_values=243)
    return apart.reshape(5 * (side + GAP_PX), -1, 3)


def changed(image, mpp):
    """Yield each change's name, image and pixel size."""
    yield "As it is", image, mpp
    yield "JPEG quality 75", compressed(image), mpp
    yield "60% of the stain", toned(image, lambda light: light**0.6), mpp
    yield "A lamp at 75%", toned(image, lambda light: 0.75 * light), mpp
    yield "Half the resolution", np.asarray(Image.fromarray(image).reduce(2)), 2 * mpp
    yield "Cut into 25 pieces", in_pieces(image), mpp
    yield "Blurred by σ 0.75 µm", cv2.GaussianBlur(image, (0, 0), 0.75 / mpp), mpp


def described(result):
    pathotype, percent = result.report["pathotype"], result.report["plasma"]["percent"]
    if percent is None:
        return f"`{pathotype}`"
    return f"`{pathotype}`, {percent:.2f}, {100 * share(result.cells, 'lymphocyte'):.1f}"


def main(atlas):
    table = {}
    for case in (case for case in list_cases("test") if case.name in CASES):
        with open_pyramid(atlas, case) as pyramid, tempfile.TemporaryDirectory() as scratch:
            slides, names = {}, []
            for name, image, mpp in changed(fullest_square(pyramid), case.mpp):
                tifffile.imwrite(path := Path(scratch, f"{len(names)}.tif"), image, tile=(512, 512))
                slides[path.stem] = path, mpp
                names.append(name)
            results = analyze_all(Path(scratch), slides).values()
            table[case.name] = dict(zip(names, map(described, results), strict=True))
    print("| Call, plasma %, lymphocyte % |", " | ".join(table), "|")
    print("| --- " * (1 + len(table)) + "|")
    for name, row in pd.DataFrame(table).iterrows():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
