"""The real H&E fields from which the benchmarks' inputs are made."""

import argparse
import math
import os
from pathlib import Path

import cv2
import numpy as np

FIELD_MPP = 0.25
FIELD_PX = 1000
CONSEP_INFLAMMATORY = 2
LYMPHOCYTE_UM2 = (16, 28)
STROMA = (226, 178, 208)


def add_data_option(parser: argparse.ArgumentParser) -> None:
    folder = os.environ.get("PATHOTYPER_TEST_DATA")
    parser.add_argument(
        "--data",
        type=Path,
        default=folder,
        required=not folder,
        help="the folder that holds nuclei/monuseg and nuclei/consep ($PATHOTYPER_TEST_DATA)",
    )


def field_paths(data: Path) -> list[Path]:
    paths = [
        path
        for source in ("monuseg", "consep")
        for path in sorted((data / "nuclei" / source / "images").glob("*.jpg"))
    ]
    if not paths:
        raise SystemExit(f"{data} holds no nuclei/monuseg/images or nuclei/consep/images.")
    return paths


def read_field(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def solid_fields(data: Path) -> list[np.ndarray]:
    """All but those that are largely empty or inked, whose area would cost little to analyse."""
    return [
        field
        for field in map(read_field, field_paths(data))
        if np.mean(field.min(axis=2) > 225) < 0.3 and np.mean(field.max(axis=2) < 60) < 0.03
    ]


def lymphocyte_sheet(data: Path, cells_per_mm2: float) -> np.ndarray:
    """A field of CoNSeP's small inflammatory nuclei, pasted on a jittered hexagonal grid."""
    stamps, rng = _lymphocytes(data), np.random.default_rng(0)
    pitch_px = math.sqrt(2 / math.sqrt(3) / cells_per_mm2) * 1000 / FIELD_MPP
    rows, columns = round(FIELD_PX / pitch_px * 2 / math.sqrt(3)), round(FIELD_PX / pitch_px)
    sheet = rng.normal(STROMA, 6, (FIELD_PX, FIELD_PX, 3)).clip(0, 255).astype(np.uint8)
    for row, column in np.ndindex(rows, columns):
        offsets, colours = stamps[rng.integers(len(stamps))]
        centre = FIELD_PX * np.array([(row + 0.5) / rows, (column + row % 2 / 2) / columns])
        sheet[*((offsets + centre + rng.uniform(-2, 2, 2)).astype(int) % FIELD_PX).T] = colours
    return cv2.GaussianBlur(sheet, (0, 0), 0.7)


def _lymphocytes(data: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each one's pixels: their rows and columns about its centre, and their colours."""
    stamps, folder = [], data / "nuclei" / "consep"
    for path in sorted((folder / "images").glob("test_*.jpg")):
        field = read_field(path)
        instances, classes = (
            cv2.imread(str(folder / kind / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED)
            for kind in ("instances", "classes")
        )
        pixels = np.argwhere(classes == CONSEP_INFLAMMATORY)
        owners = instances[*pixels.T]
        for own in (pixels[owners == number] for number in np.unique(owners)):
            if LYMPHOCYTE_UM2[0] <= len(own) * FIELD_MPP**2 <= LYMPHOCYTE_UM2[1]:
                stamps.append((own - own.mean(axis=0), field[*own.T]))
    return stamps
