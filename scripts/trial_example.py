"""Cut the demo's slide into the four small biopsies of docs/tutorial.md, and write their tables."""

import argparse
from pathlib import Path

from PIL import Image

from pathotyper.core.tables import Value, write_csv
from pathotyper.geometry import Box
from pathotyper.slides import open_slide

MPP = 0.5
SIDE_PX = 512
CORNERS = {
    ("P01", "baseline"): (900, 700),
    ("P01", "week16"): (800, 1700),
    ("P02", "baseline"): (900, 2220),
    ("P02", "week16"): (1420, 2300),
}
CLINICAL = "subject,arm\nP01,placebo\nP02,drug\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", type=Path, help="the slide that `make demo` fetches")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, Value]] = []
    with open_slide(arguments.slide) as slide:
        for (subject, visit), (left, top) in CORNERS.items():
            name = f"{subject}-{visit}.png"
            box = Box(left, top, left + SIDE_PX, top + SIDE_PX)
            pixels, _ = slide.scenes[0].read(box, mpp=MPP)
            Image.fromarray(pixels).save(arguments.folder / name)
            rows.append({"slide": name, "subject": subject, "visit": visit, "mpp": MPP})
    write_csv(arguments.folder / "manifest.csv", list(rows[0]), rows)
    (arguments.folder / "clinical.csv").write_text(CLINICAL, encoding="utf-8")


if __name__ == "__main__":
    main()
