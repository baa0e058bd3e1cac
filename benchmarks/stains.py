"""How the cell count and the plasma percentage move with the stain, compression and blur.

    python -m benchmarks.stains DATA

Each set is analysed as one biopsy. No starter model learnt from any of its images.
"""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.color import hed_from_rgb, rgb_from_hed

import pathotyper
from pathotyper.training.public.datasets import list_fields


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
BLURS_UM = (0.5, 0.75, 1, 1.25, 1.5)


def analyse(paths, mpp, change=np.asarray):
    """The report."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, f"{number}.png") for number in range(len(paths))]
        for path, copy in zip(paths, copies, strict=True):
            image = change(np.asarray(Image.open(path).convert("RGB")))
            Image.fromarray(image).save(copy, compress_level=1)
        return pathotyper.analyze(copies, mpp, min_cells=1).report


def print_stains(sets):
    print("| Set | Cells | Plasma (interval) |", " | ".join(CHANGES), "|")
    print("| --- " * (3 + len(CHANGES)) + "|")
    for name, (paths, mpp) in sets.items():
        report = analyse(paths, mpp)
        cells, (low, high) = report["cells"]["total"], report["plasma"]["interval"]
        row = [name, f"{cells:,}", f"{plasma(report)} ({low:.1f}–{high:.1f})"]
        for change in CHANGES.values():
            changed = analyse(paths, mpp, change)
            row.append(f"{changed['cells']['total'] / cells - 1:+.1%}; {plasma(changed)}")
        print("|", " | ".join(row), "|", flush=True)


def print_blurs(sets):
    print("| Set | As it is |", " | ".join(f"σ {um} µm" for um in BLURS_UM), "|")
    print("| --- " * (2 + len(BLURS_UM)) + "|")
    for name, (paths, mpp) in sets.items():
        blurs = [partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=um / mpp) for um in BLURS_UM]
        reports = (analyse(paths, mpp, change) for change in (np.asarray, *blurs))
        row = (f"{each['quality']['artefact_percent']:.0f}%; {plasma(each)}" for each in reports)
        print(f"| {name} |", " | ".join(row), "|", flush=True)


def plasma(report):
    percent = report["plasma"]["percent"]
    return "not evaluable" if percent is None else f"{percent:.1f}%"


def main(data):
    sets = {"Synovium": ([data / "synovium/example_image.jpg"], 0.5)}
    for name, every in (("CoNSeP", 2), ("CoNIC", 1), ("NuCLS", 6)):
        fields = list_fields(data, "test", sources=[name.lower()])[::every]
        sets[name] = [field.path for field in fields], fields[0].mpp
    print_stains(sets)
    print()
    print_blurs(sets)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
