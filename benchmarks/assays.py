"""Time the other assays beside the synovium's, with one worker, and print a Markdown table.

    python -m benchmarks.assays --data DATA [--model EMBEDDING_BUNDLE]

Make the bundle with `pathotyper models embedding timm/resnet18.a1_in1k --out texture`.
"""

import argparse
import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely
import tifffile

from benchmarks.fields import add_data_option, solid_fields
from benchmarks.slide import build_slide, lay_fragments
from benchmarks.timing import Run, analyze, print_runs
from pathotyper.models.bundles.selection import STARTERS

AREA_MM2 = 3
MPP = 0.5
CORE_PX, PITCH_PX = 2000, 2600
"""Cores of 1 mm."""
PANEL = """
[channels]
DAPI = 1
FITC = 2
Cy3 = 3

[types]
first = "FITC+"
second = "Cy3+"
"""


def runs(data: Path, embedding: Path | None, folder: Path) -> Iterator[tuple[str, Run]]:
    def timed(assay: str, slide: Path, *options: object) -> tuple[str, Run]:
        return f"`{assay}`", analyze(slide, "--assay", assay, "--workers", 1, *options)

    tissue_um = lay_fragments(AREA_MM2)
    build_slide(stained := folder / "stained.svs", solid_fields(data), tissue_um, MPP)
    yield timed("synovium", stained)

    # No large scan of safranin O is public. The assay finds and measures every cell before it
    # refuses the stain, and any bundle from `train nuclei` has the starter's layers.
    tissue_px = shapely.transform(tissue_um, lambda xy: xy / MPP)
    (region := folder / "region.geojson").write_text(json.dumps(tissue_px.__geo_interface__))
    yield timed("cartilage", stained, "--roi", region, "--model", STARTERS / "nuclei")

    build_glowing(glowing := folder / "glowing.tif", data)
    (panel := folder / "panel.toml").write_text(PANEL)
    yield timed("immunofluorescence", glowing, "--panel", panel)

    build_array(array := folder / "array.tif", data)
    yield timed("marrow", array, "--mpp", MPP)
    if embedding:
        name, run = timed("marrow", array, "--mpp", MPP, "--model", embedding)
        yield f"{name}, with embeddings", run


def build_glowing(path: Path, data: Path) -> None:
    """The middle of a real Vectra core, mirrored to fill a tiled OME-TIFF with no pyramid."""
    core = tifffile.imread(data / "slides/fluorescent/small_vectra.qptiff")[:, 300:1100, 250:1050]
    more = (0, round(1000 * math.sqrt(AREA_MM2) / MPP) - core.shape[1])
    tifffile.imwrite(
        path,
        np.pad(core, ((0, 0), more, more), mode="symmetric").astype(np.uint16),
        ome=True,
        photometric="minisblack",
        tile=(512, 512),
        compression="lzw",
        metadata={"axes": "CYX", "PhysicalSizeX": MPP, "PhysicalSizeY": MPP},
    )


def build_array(path: Path, data: Path) -> None:
    """Four cores, each one Graz field that is mirrored to fill it."""
    scan = np.full((2 * PITCH_PX, 2 * PITCH_PX, 3), 242, np.uint8)
    disc = np.hypot(*(np.indices((CORE_PX, CORE_PX)) - CORE_PX / 2)) < CORE_PX / 2
    fields = sorted(data.glob("marrow/graz/images/*.jpg"))[:4]
    for source, place in zip(fields, np.ndindex(2, 2), strict=True):
        field = cv2.imread(str(source), cv2.IMREAD_REDUCED_COLOR_2)[..., ::-1]
        more = (0, CORE_PX - len(field))
        top, left = (index * PITCH_PX + (PITCH_PX - CORE_PX) // 2 for index in place)
        core = np.pad(field, (more, more, (0, 0)), mode="symmetric")
        scan[top : top + CORE_PX, left : left + CORE_PX][disc] = core[disc]
    tifffile.imwrite(path, scan, tile=(512, 512), compression="jpeg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, help="an embedding bundle, for `marrow`")
    add_data_option(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_runs("Assay", runs(options.data, options.model, Path(folder)), {})


if __name__ == "__main__":
    main()
