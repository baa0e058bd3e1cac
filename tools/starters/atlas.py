"""The labelled cases of the Pathology Atlas, and their pixels.

Each case is a git repository, `pathologyatlas/CASE` on GitHub, that holds a Deep Zoom pyramid.
"""

import csv
import math
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg
import tifffile
from defusedxml import ElementTree

from pathotyper.core.arrays import Rgb
from pathotyper.geometry import Box
from pathotyper.models.bundles import Credit
from pathotyper.slides.filtering import filtered, taps

LABELS = Path(__file__).parent / "labels"
CREDIT = Credit(
    name="Pathology Atlas",
    source="Serdar Balcı and contributors, doi:10.5281/zenodo.6382734; model-labelled here",  # noqa: RUF001
    licence="MIT",
)

_GLASS = 243
_TIFF_TILE_PX = 256


@dataclass(frozen=True)
class Case:
    """One patient's slide. Its coordinates are pixels of the full-size image."""

    name: str
    image: str
    commit: str
    split: str
    mpp: float
    box: Box
    """The part that is labelled and scored: the whole slide, or a biopsy's worth of a large one."""


def list_cases(*splits: str) -> list[Case]:
    """Return the cases of these splits, or all of them."""
    with (LABELS / "cases.csv").open(encoding="utf-8") as table:
        cases = [
            Case(
                name=row["case"],
                image=row["image"],
                commit=row["commit"],
                split=row["split"],
                mpp=float(row["mpp"]),
                box=Box(*(int(row[edge]) for edge in Box._fields)),
            )
            for row in csv.DictReader(table)
        ]
    return [case for case in cases if not splits or case.split in splits]


class Pyramid:
    """A case's Deep Zoom image, read from git without a checkout."""

    def __init__(self, case: Case, git: "subprocess.Popen[bytes]") -> None:
        self.case, self._git = case, git
        image = ElementTree.fromstring(self._file(".dzi"))
        self._tile_px, self._overlap_px = (int(image.attrib[k]) for k in ("TileSize", "Overlap"))
        self._top_level = math.ceil(math.log2(max(map(int, image[0].attrib.values()))))

    def read(self, box: Box, halvings: int = 0) -> Rgb:
        """Return a box of the image that has been halved this often, in that image's pixels."""
        pixels, step = np.full((box.height, box.width, 3), _GLASS, np.uint8), self._tile_px
        for column in range(max(box.left // step, 0), (box.right - 1) // step + 1):
            for row in range(max(box.top // step, 0), (box.bottom - 1) // step + 1):
                if data := self._file(f"_files/{self._top_level - halvings}/{column}_{row}.jpeg"):
                    tile = simplejpeg.decode_jpeg(data)
                    left, top = (max(n * step - self._overlap_px, 0) for n in (column, row))
                    place = Box(left, top, left + tile.shape[1], top + tile.shape[0])
                    shared = place.clipped_to(box)
                    pixels[shared.slices_in(box)] = tile[shared.slices_in(place)]
        return pixels

    def read_square(self, left: int, top: int, side_px: int, mpp: float) -> Rgb:
        """Return the square below and right of a point, resampled as an analysis would."""
        step = mpp / self.case.mpp
        axis = taps(0, side_px, step, math.ceil(side_px * step))
        return filtered(self.read(Box(left, top, left + axis.stop, top + axis.stop)), axis, axis)

    def write_tiff(self, path: Path, halvings: int = 0) -> None:
        """Write the case's box as a JPEG pyramid that states its pixel size."""
        with tifffile.TiffWriter(path) as tiff:
            for level in (halvings, halvings + 2, halvings + 4):
                box = Box(*(edge >> level for edge in self.case.box))
                per_cm = 1e4 / (self.case.mpp * 2**level)
                tiff.write(
                    self._tiff_tiles(box, level),
                    shape=(box.height, box.width, 3),
                    dtype="uint8",
                    tile=(_TIFF_TILE_PX, _TIFF_TILE_PX),
                    photometric="rgb",
                    compression="jpeg",
                    compressionargs={"level": 90},
                    resolution=(per_cm, per_cm),
                    resolutionunit="CENTIMETER",
                    subfiletype=int(level > halvings),
                    metadata=None,
                )

    def _tiff_tiles(self, box: Box, halvings: int) -> Iterator[Rgb]:
        side, band_px = _TIFF_TILE_PX, 4 * _TIFF_TILE_PX
        for top in range(box.top, box.bottom, band_px):
            band = self.read(Box(box.left, top, box.right + side, top + band_px), halvings)
            for row in range(0, min(band_px, box.bottom - top), side):
                for column in range(0, box.width, side):
                    yield band[row : row + side, column : column + side]

    def _file(self, suffix: str) -> bytes:
        """Return nothing for a tile that lies beyond the image."""
        assert self._git.stdin
        assert self._git.stdout
        self._git.stdin.write(f"{self.case.commit}:{self.case.image}{suffix}\n".encode())
        self._git.stdin.flush()
        size = self._git.stdout.readline().split()[-1]
        return b"" if size == b"missing" else self._git.stdout.read(int(size) + 1)[:-1]


@contextmanager
def open_pyramid(atlas: Path, case: Case) -> Iterator[Pyramid]:
    """Open a case in `atlas`, a folder of clones that are named for their cases."""
    command = ["git", "-C", str(atlas / case.name), "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
        yield Pyramid(case, git)
