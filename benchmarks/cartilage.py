"""Time the cartilage assay beside the synovium's, and print a Markdown table.

    python benchmarks/cartilage.py --data DATA

Both read the same mosaics of H&E fields, since no large scan of safranin O is public. The cartilage
assay finds and measures every cell before it refuses the stain, so the work is that of a real run.
Any bundle from `train nuclei` has the starter's layers, and so its cost.
"""

import argparse
import json
import tempfile
from pathlib import Path

import shapely
from run import COMMAND, watch
from slide import add_data_option, build_slide, lay_fragments

from pathotyper.bundles.selection import STARTERS

MPP = 0.5
ASSAYS = {"synovium": [], "cartilage": ["--model", STARTERS / "nuclei"]}


def cpu_seconds(slide: Path, region: Path, assay: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        options = ["--roi", region, "--assay", assay, *ASSAYS[assay], "--workers", 1]
        return watch(COMMAND, "analyze", slide, "--out", out, *options).cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--areas-mm2", type=float, nargs="+", default=[0.1, 3])
    add_data_option(parser)
    options = parser.parse_args()
    rows = ["| Tissue, mm² | Synovium, core-s | Cartilage, core-s | Ratio |", "| --- " * 4 + "|"]
    with tempfile.TemporaryDirectory() as folder:
        slide, region = Path(folder, "slide.svs"), Path(folder, "region.geojson")
        for area_mm2 in options.areas_mm2:
            build_slide(slide, options.data, area_mm2, MPP)
            tissue_px = shapely.transform(lay_fragments(area_mm2), lambda xy: xy / MPP)
            region.write_text(json.dumps(shapely.geometry.mapping(tissue_px)), encoding="utf-8")
            if area_mm2 == options.areas_mm2[0]:
                cpu_seconds(slide, region, "synovium")  # compiles the kernels
            synovium, cartilage = (cpu_seconds(slide, region, assay) for assay in ASSAYS)
            ratio = cartilage / synovium
            rows.append(f"| {area_mm2:g} | {synovium:.1f} | {cartilage:.1f} | {ratio:.2f} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
