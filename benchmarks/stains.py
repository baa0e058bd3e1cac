"""How the cell count and the plasma percentage move with the stain and with compression.

    python -m benchmarks.stains DATA

Each set is analysed as one biopsy. No starter model learnt from any of its images.
"""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import hed_from_rgb, rgb_from_hed

import pathotyper
from pathotyper.training.datasets import list_fields


def restained(image, haematoxylin=1.0, eosin=1.0):
    density = -np.log(np.maximum(image, 1) / 255)
    amounts = density @ hed_from_rgb * (haematoxylin, eosin, 1)
    return (255 * np.exp(-amounts @ rgb_from_hed)).clip(0, 255).round().astype(np.uint8)


def compressed(image, quality):
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


CHANGES = {
    "Haematoxylin −30%": partial(restained, haematoxylin=0.7),
    "Haematoxylin +30%": partial(restained, haematoxylin=1.3),
    "Eosin −30%": partial(restained, eosin=0.7),
    "Eosin +30%": partial(restained, eosin=1.3),
    "JPEG quality 70": partial(compressed, quality=70),
}


def analyse(paths, mpp, change=np.asarray):
    """The number of cells, and the plasma check."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, f"{number}.png") for number in range(len(paths))]
        for path, copy in zip(paths, copies, strict=True):
            image = change(np.asarray(Image.open(path).convert("RGB")))
            Image.fromarray(image).save(copy, compress_level=1)
        report = pathotyper.analyze(copies, mpp, min_cells=1).report
    return report["cells"]["total"], report["plasma"]


def main(data):
    sets = {"Synovium": ([data / "synovium/example_image.jpg"], 0.5)}
    for name, every in (("CoNSeP", 2), ("CoNIC", 1), ("NuCLS", 6)):
        fields = list_fields(data, "test", sources=[name.lower()])[::every]
        sets[name] = [field.path for field in fields], fields[0].mpp
    print("| Set | Cells | Plasma (interval) |", " | ".join(CHANGES), "|")
    print("| --- " * (3 + len(CHANGES)) + "|")
    for name, (paths, mpp) in sets.items():
        cells, plasma = analyse(paths, mpp)
        low, high = plasma["interval"]
        row = [name, f"{cells:,}", f"{plasma['percent']:.1f}% ({low:.1f}–{high:.1f})"]
        for change in CHANGES.values():
            changed, check = analyse(paths, mpp, change)
            percent = "not evaluable" if check["percent"] is None else f"{check['percent']:.1f}%"
            row.append(f"{changed / cells - 1:+.1%}; {percent}")
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
