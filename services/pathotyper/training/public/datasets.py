"""The public nucleus sets: their fields, fixed splits and credits."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from pathotyper.core.arrays import Rgb
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import Credit
from pathotyper.training.splits import Split

CREDITS = {
    "consep": Credit(
        name="CoNSeP", source="Graham et al., Medical Image Analysis 2019", licence="not stated"
    ),
    "monuseg": Credit(
        name="MoNuSeg", source="Kumar et al., IEEE TMI 2017 and 2020", licence="CC BY-NC-SA 4.0"
    ),
    "nuinsseg": Credit(
        name="NuInsSeg", source="Mahbod et al., Scientific Data 2024", licence="CC BY 4.0"
    ),
    "conic": Credit(name="CoNIC / Lizard", source="Graham et al., 2021", licence="CC BY-NC-SA 4.0"),
    "nucls": Credit(name="NuCLS", source="Amgad et al., GigaScience 2022", licence="CC0"),
}
FLUORESCENT_CREDIT = Credit(
    name="2018 Data Science Bowl",
    source="Carpenter lab, Broad Institute, with corrections gathered by Konstantin Lopuhin",
    licence="CC0",
)
LICENCE = "CC BY-NC-SA 4.0: non-commercial use only, as some of the training data requires"

# NuCLS and MoNuSeg both come from TCGA, so one table of hospitals splits both.
_HOSPITALS: dict[str, Split] = {
    **dict.fromkeys(("AQ", "AR", "BH", "S3", "50"), "validation"),
    **dict.fromkeys(("AC", "AN", "EW", "GM"), "test"),
}
_CONSEP_VALIDATION = ("train_05", "train_12", "train_19", "train_26")
_BY_REMAINDER: tuple[Split, ...] = ("train", "validation", "train", "test", "train")
# The Data Science Bowl names no experiments, but images of one size tend to share one.
_TEST_EXPERIMENTS = ("696x520", "347x260", "320x256")


@dataclass(frozen=True)
class Field:
    """One labelled image."""

    source: str
    path: Path
    mpp: float
    patient: str
    """The patient or, where a set names none, the region or organ."""
    split: Split

    def image(self) -> Rgb:
        with Image.open(self.path) as image:
            return np.asarray(image.convert("RGB"))


def list_fields(data: Path, *splits: Split, sources: Sequence[str] = tuple(CREDITS)) -> list[Field]:
    """Return the fields under `data`/nuclei/SET/images that belong to any of `splits`."""
    fields = [
        _field(source, path)
        for source in sources
        for path in sorted((data.absolute() / "nuclei" / source / "images").glob("*"))
    ]
    chosen = [field for field in fields if field.split in splits]
    if not chosen:
        raise InputRejected(
            f"{data} has no {' or '.join(splits)} images under nuclei/SET/images, "
            f"where SET is one of {', '.join(sources)}."
        )
    return chosen


def list_fluorescent_fields(data: Path, split: Split) -> list[Field]:
    """List the Data Science Bowl's images.

    It states no pixel sizes, so all are taken as 0.5 µm/px.
    """
    fields = []
    for path in sorted((data.absolute() / "fluorescence" / "dsb2018" / "images").glob("*.png")):
        with Image.open(path) as image:
            experiment = f"{image.width}x{image.height}"
        rest: Split = "train" if zlib.crc32(path.stem.encode()) % 10 else "validation"
        if split == ("test" if experiment in _TEST_EXPERIMENTS else rest):
            fields.append(Field("dsb2018", path, 0.5, experiment, split))
    if not fields:
        raise InputRejected(f"{data} has no {split} images under fluorescence/dsb2018/images.")
    return fields


def _field(source: str, path: Path) -> Field:
    name = path.stem
    if source in ("nucls", "monuseg"):  # TCGA-<hospital>-<patient>...
        return Field(source, path, 0.25, name[:12], _HOSPITALS.get(name[5:7], "train"))
    if source == "conic":
        region = name.partition("-")[0]
        return Field(source, path, 0.5, region, _BY_REMAINDER[zlib.crc32(region.encode()) % 5])
    if source == "consep":
        held_out: Split = "validation" if name in _CONSEP_VALIDATION else "train"
        return Field(source, path, 0.25, name, "test" if name.startswith("test") else held_out)
    return Field(source, path, 0.25, name.rpartition("_")[0], "train")
