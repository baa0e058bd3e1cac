"""DICOM whole-slide images: which frame of which file shows each tile of each level."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from pathlib import Path

from pydicom.dataset import Dataset
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, PixelSize
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.files import slide_files
from pathotyper.slides.formats import Format
from pathotyper.slides.pixel_size import stated_size
from pathotyper.slides.readers.dicom_frames import Frames
from pathotyper.slides.scan import Scan, StoredLevel

_MAX_SKEW_PX = 8
_FindFrame = Callable[[int, int], tuple[Frames, int] | None]
"""Takes a tile's row and column. Gives None where nothing was scanned."""


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    files = [Frames(resources.enter_context(path.open("rb"))) for path in slide_files(file)]
    images = [f for f in files if f.header.SOPClassUID == VLWholeSlideMicroscopyImageStorage]
    if not images:
        raise SlideRejected("The DICOM file is not a whole-slide image. Give the scan's files.")
    volumes = [each for each in images if each.header.ImageType[2] == "VOLUME"]
    for each in volumes:
        each.check()
    # Not every level of a pyramid need name it.
    several = len({each.header.get("PyramidUID") for each in volumes} - {None}) > 1
    pyramids = _grouped(volumes, lambda header: several and header.get("PyramidUID"))
    return kind, [_scan(pyramid) for pyramid in pyramids]


def _scan(files: list[Frames]) -> Scan:
    def coarseness(each: Frames) -> tuple[int, float]:
        return -math.prod(_size_px(each.header)), _mpp(each.header) or 0

    ordered = sorted(files, key=coarseness)
    levels = [_level(alike) for alike in _grouped(ordered, lambda h: (_size_px(h), _mpp(h)))]
    full = levels[0]
    for level in levels[1:]:
        # Some writers state one pixel size on every level, but a level keeps the scan's shape.
        skew_px = abs(level.height_px - full.height_px * level.width_px / full.width_px)
        if full.stated_mpp and level.stated_mpp == full.stated_mpp and skew_px > _MAX_SKEW_PX:
            raise SlideRejected(
                "The DICOM series holds several scanned areas. Put each in a folder of its own."
            )
    header = ordered[0].header
    profile = _first(header, "OpticalPathSequence").get("ICCProfile")
    return Scan(levels, Colours(icc_profile=profile), _pixel_size(header))


def _level(files: list[Frames]) -> StoredLevel:
    """Return one resolution at its middle focal plane. Planes may have files of their own."""
    header = files[0].header
    is_full = header.get("DimensionOrganizationType") == "TILED_FULL"
    is_listed = "PlanePositionSlideSequence" in _first(header, "PerFrameFunctionalGroupsSequence")
    find = _listed_frames(files) if is_listed and not is_full else _ordered_frames(files)
    width, height = header.Columns, header.Rows

    def decode(tile: Box) -> Samples | None:
        found = find(tile.top // height, tile.left // width)
        return found[0].decode(found[1]) if found else None

    return StoredLevel(*_size_px(header), width, height, decode, _mpp(header))


def _ordered_frames(files: list[Frames]) -> _FindFrame:
    """Frames run along rows, then through planes, and on through a concatenation's files."""
    files = sorted(files, key=lambda each: (_depth(each.header), _first_frame(each.header)))
    planes = _grouped(files, lambda h: h.get("ConcatenationUID") or h.SOPInstanceUID)
    parts = sorted(planes[len(planes) // 2], key=lambda part: _first_frame(part.header))
    header, firsts = parts[0].header, [_first_frame(part.header) for part in parts]
    width, height = _size_px(header)
    columns, rows = math.ceil(width / header.Columns), math.ceil(height / header.Rows)
    plane = (header.get("TotalPixelMatrixFocalPlanes") or 1) // 2

    def find(row: int, column: int) -> tuple[Frames, int]:
        number = (plane * rows + row) * columns + column
        part = bisect_right(firsts, number) - 1
        index = number - firsts[part]
        if not 0 <= index < int(parts[part].header.get("NumberOfFrames", 1)):
            raise EOFError
        return parts[part], index

    return find


def _listed_frames(files: list[Frames]) -> _FindFrame:
    """Each frame states its place, and its depth, which may follow the section's surface."""
    stacks: dict[tuple[int, int], list[tuple[float, int, int]]] = defaultdict(list)
    for number, header in enumerate(each.header for each in files):
        for index, group in enumerate(header.PerFrameFunctionalGroupsSequence):
            place = group.PlanePositionSlideSequence[0]
            row, below = divmod(place.RowPositionInTotalImagePixelMatrix - 1, header.Rows)
            column, beside = divmod(place.ColumnPositionInTotalImagePixelMatrix - 1, header.Columns)
            if below or beside:
                raise SlideRejected(
                    "The DICOM file's tiles lie off a grid, which is not supported. "
                    "Export the scan to OME-TIFF."
                )
            depth = float(place.get("ZOffsetInSlideCoordinateSystem") or 0)
            stacks[row, column].append((depth, number, index))

    def find(row: int, column: int) -> tuple[Frames, int] | None:
        if not (stack := stacks.get((row, column))):
            return None
        _, number, index = sorted(stack)[len(stack) // 2]
        return files[number], index

    return find


def _grouped(files: Iterable[Frames], key: Callable[[Dataset], Hashable]) -> list[list[Frames]]:
    groups = defaultdict(list)
    for each in files:
        groups[key(each.header)].append(each)
    return list(groups.values())


def _first(dataset: Dataset, sequence: str) -> Dataset:
    return next(iter(dataset.get(sequence) or ()), Dataset())


def _size_px(header: Dataset) -> tuple[int, int]:
    return header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows


def _pixel_size(header: Dataset) -> PixelSize | None:
    measures = _first(_first(header, "SharedFunctionalGroupsSequence"), "PixelMeasuresSequence")
    between_rows, between_columns = measures.get("PixelSpacing") or (None, None)
    return stated_size(between_columns, between_rows, "mm")


def _mpp(header: Dataset) -> float | None:
    return size.mpp if (size := _pixel_size(header)) else None


def _first_frame(header: Dataset) -> int:
    return int(header.get("ConcatenationFrameOffsetNumber") or 0)


def _depth(header: Dataset) -> float:
    shared = _first(_first(header, "SharedFunctionalGroupsSequence"), "PlanePositionSlideSequence")
    places = (_first(header, "TotalPixelMatrixOriginSequence"), shared)
    return sum(float(place.get("ZOffsetInSlideCoordinateSystem") or 0) for place in places)
