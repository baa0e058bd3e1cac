"""The real images that the tissue model learns from: each shows one class throughout."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pathotyper.core.arrays import Floats
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Credit
from pathotyper.training.public import datasets
from pathotyper.training.public.datasets import Field, list_fields
from pathotyper.training.splits import Split
from tools.starters.tissue.network import FAT, GLASS, TISSUE

CREDITS = (
    *datasets.CREDITS.values(),
    Credit(name="Kather 2016", source="Kather et al., doi:10.5281/zenodo.53169", licence="CC BY"),
    Credit(
        name="NCT-CRC-HE-100K",
        source="Kather, Halama and Marx, doi:10.5281/zenodo.1214456",
        licence="CC BY 4.0",
    ),
    Credit(name="BCSS", source="Amgad et al., Bioinformatics 2019", licence="CC0"),
    Credit(name="EBHI-Seg", source="Shi et al., 2022", licence="CC BY 4.0"),
    Credit(
        name="GTEx adipose tiles",
        source="GTEx Consortium; tiled by Glastonbury et al.",
        licence="not stated",
    ),
    Credit(name="adiposeg", source="Yabusaki and contributors", licence="not stated"),
    Credit(name="HistoQC pen marks", source="Janowczyk and the HistoQC team", licence="Clear BSD"),
)

# Folder, pattern, class and pixel size. EBHI, GTEx and adiposeg state no pixel size: theirs are
# judged from the size of nuclei and fat cells.
_SETS = (
    ("kather-2016", "empty/*", GLASS, 0.495),
    ("kather-2016", "adipose/*", FAT, 0.495),
    *(
        ("kather-2016", f"{name}/*", TISSUE, 0.495)
        for name in ("stroma", "complex", "debris", "mucosa", "lympho", "tumor")
    ),
    ("kather-2018", "ADI-*", FAT, 0.5),
    *(
        ("kather-2018", f"{name}-*", TISSUE, 0.5)
        for name in ("DEB", "LYM", "MUC", "MUS", "NORM", "STR", "TUM")
    ),
    ("bcss", "images/*", TISSUE, 0.45),
    ("ebhi", "*/images/*", TISSUE, 1.2),
    ("gtex-adipose", "empty/*", GLASS, 0.5),
    ("gtex-adipose", "adipocyte/*", FAT, 0.5),
    ("adiposeg", "images/*", FAT, 1.0),
)
_HELD_OUT: dict[str, Split] = {
    **dict.fromkeys(("HE-10", "GTEX-1CB4H", "GTEX-WWYW"), "validation"),
    **dict.fromkeys(("HE-04", "GTEX-1122O", "GTEX-RM2N", "GTEX-Y8E4"), "test"),
}
_KEPT_FOR_CHECKS = ("lympho", "tumor")


class Tile(NamedTuple):
    field: Field
    kind: int
    """An index into `CLASSES`."""


def list_tiles(data: Path, split: Split) -> list[Tile]:
    """The images under `data`/tissue and `data`/nuclei that belong to one split."""
    tiles = [
        Tile(_field(source, path, mpp), kind)
        for source, pattern, kind, mpp in _SETS
        for path in sorted((data / "tissue" / source).glob(pattern))
    ]
    tiles = [tile for tile in tiles if tile.field.split == split]
    if not {GLASS, FAT} <= {tile.kind for tile in tiles}:
        raise InputRejected(f"{data} lacks {split} images of glass or of fat under tissue/.")
    return tiles + [Tile(field, TISSUE) for field in list_fields(data, split)]


def ink_densities(data: Path) -> Floats:
    """The (n, 3) optical densities of real marker ink, as many of each colour."""
    densities = []
    for colour in ("green", "red"):
        folder = data / "tissue" / "pen-marks"
        with (
            Image.open(folder / f"pen_{colour}.png") as image,
            Image.open(folder / f"pen_{colour}_mask.png") as mask,
        ):
            pixels = np.asarray(image.convert("RGB"))[np.asarray(mask.convert("1"))]
        density = -np.log((pixels + 1.0) / 256)
        densities.append(np.random.default_rng(0).choice(density[density.max(axis=1) > 1], 256))
    return np.concatenate(densities)


def _field(source: str, path: Path, mpp: float) -> Field:
    slide = source
    if source == "kather-2016":  # 1A62_CRC-Prim-HE-05_...
        slide = path.stem.partition("Prim-")[2][:5]
    elif source == "gtex-adipose":  # 0-0_GTEX-1117F_...
        slide = path.stem.split("_")[1]
    split = "test" if path.parent.name in _KEPT_FOR_CHECKS else _HELD_OUT.get(slide, "train")
    return Field(source, path, mpp, slide, split)
