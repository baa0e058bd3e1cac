"""Time the immunofluorescence assay beside the synovium's, and print a Markdown table.

    python benchmarks/assays.py --data DATA

The fluorescence slide repeats the middle of a real Vectra core (three channels, 0.5 µm/px) as a
tiled OME-TIFF with no pyramid. The H&E slide is that of `slide.py`.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from run import COMMAND, watch
from slide import add_data_option, build_slide

AREAS_MM2 = (0.25, 6)
MPP = 0.5
PANEL = """
[channels]
DAPI = 1
FITC = 2
Cy3 = 3

[types]
first = "FITC+"
second = "Cy3+"
"""


def build_glowing(path: Path, area_mm2: float, data: Path) -> None:
    core = tifffile.imread(data / "slides/fluorescent/small_vectra.qptiff")[:, 300:1100, 250:1050]
    side_px = round(1000 * math.sqrt(area_mm2) / MPP)
    more = (0, side_px - core.shape[1])
    planes = np.pad(core, ((0, 0), more, more), mode="symmetric").astype(np.uint16)
    metadata = {"axes": "CYX", "PhysicalSizeX": MPP, "PhysicalSizeY": MPP}
    tifffile.imwrite(
        path,
        planes,
        ome=True,
        photometric="minisblack",
        tile=(512, 512),
        compression="lzw",
        metadata=metadata,
    )


def row(assay: str, slide: Path, *options: object) -> str:
    out = slide.with_suffix("")
    cost = watch(
        COMMAND, "analyze", slide, "--assay", assay, "--out", out, "--workers", 1, *options
    )
    report = json.loads(next(out.glob("*/report.json")).read_bytes())
    area_mm2, cells = report["tissue_area_mm2"], report["cells"]["total"]
    return (
        f"| `{assay}` | {area_mm2:.2f} | {cells:,} | {cost.cpu_s:.1f} "
        f"| {cost.cpu_s / area_mm2:.1f} | {cost.peak_gb:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    data = parser.parse_args().data
    print("| Assay | mm² | Cells | CPU s | CPU s per mm² | Peak GB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        (panel := Path(scratch, "panel.toml")).write_text(PANEL)
        for area_mm2 in AREAS_MM2:
            glowing, stained = (
                Path(scratch, f"if-{area_mm2}.tif"),
                Path(scratch, f"he-{area_mm2}.svs"),
            )
            build_glowing(glowing, area_mm2, data)
            build_slide(stained, data, area_mm2)
            print(row("immunofluorescence", glowing, "--panel", panel), flush=True)
            print(row("synovium", stained), flush=True)


if __name__ == "__main__":
    main()
