"""A table with one point in each row."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely

from pathotyper.annotations.qupath import image_file
from pathotyper.annotations.shapes import (
    LABELLED_ON,
    MAX_MIB,
    Annotation,
    check_coordinates,
    class_name,
)
from pathotyper.core.arrays import Floats
from pathotyper.core.tables import TextTable, is_missing, read_table
from pathotyper.errors import InputRejected

_AXIS = ("{}", "centroid {}", "{} centroid", "center {}", "centre {}", "position {}", "{} position")
_UNITS = ("", " px", " pixels", " µm", " um", " microns")
_X, _Y = ([form.format(axis) + unit for unit in _UNITS for form in _AXIS] for axis in "xy")
_CLASS = ("class", "classification", "class name", "cell type", "type", "label", "category")
_SLIDE = ("slide", "image", "image name", "file", "file name")
_MICROMETRES = re.compile(r"[uµ\u03bc]m\b|micro", re.IGNORECASE)
_OTHER_UNITS = re.compile(r"\b([mnc]m|in|inch(es)?)\b", re.IGNORECASE)


def read_points(path: Path, slide: str | None, mpp: float | None) -> list[Annotation]:
    expected = (*_X, *_Y, *_CLASS, *_SLIDE)
    table = read_table(path, expected, what="table of points", max_mib=MAX_MIB)
    xy = np.column_stack([_pixels(table, names, mpp) for names in (_X, _Y)])
    check_coordinates(xy)
    names, origins = (_texts(table, (header,)) for header in ("name", LABELLED_ON))
    # In the workbench's own table, even "None" is a type's name.
    classes = _texts(table, _CLASS, has_gaps=not any(origins))
    kept = {origin: {"metadata": {LABELLED_ON: origin}} if origin else {} for origin in origins}
    rows = _rows_of(slide, _texts(table, _SLIDE))
    # Our own tables number the slides within a biopsy, and the scenes within a slide.
    for header in ("biopsy", "scene"):
        texts = _texts(table, (header,))
        if len({texts[row] for row in rows} - {None}) > 1:
            raise InputRejected(f"The table's points lie on more than one {header}. Keep only one.")
    places = np.asarray(shapely.points(xy))
    return [
        Annotation(
            places[row], class_name(classes[row]), name=names[row], properties=kept[origins[row]]
        )
        for row in rows
    ]


def _pixels(table: TextTable, names: list[str], mpp: float | None) -> Floats:
    if (column := table.find(*names)) is None:
        raise InputRejected(f"The table of points has no column named {names[0]}.")
    values, header = table.numbers(column), table.header[column]
    if (gaps := np.flatnonzero(np.isnan(values))).size:
        raise InputRejected(f"Line {table.lines[gaps[0]]} gives no {names[0]}.")
    if _OTHER_UNITS.search(header):
        raise InputRejected("The points are in neither pixels nor µm. Export them in pixels.")
    if not _MICROMETRES.search(header):
        return values
    if mpp is None:
        raise InputRejected("The points are in µm, not pixels. Give the pixel size with --mpp.")
    return values / mpp


def _texts(table: TextTable, headers: tuple[str, ...], has_gaps: bool = True) -> list[str | None]:
    if (column := table.find(*headers)) is None:
        return [None] * len(table.rows)
    return [None if has_gaps and is_missing(text) else text for text in table.texts(column)]


def _rows_of(slide: str | None, listed: list[str | None]) -> list[int]:
    if slide is None:
        if len(set(listed) - {None}) > 1:
            raise InputRejected(
                "The table holds points of several slides. Keep one, or use --slide."
            )
        return list(range(len(listed)))
    if listed and not any(listed):
        raise InputRejected("The table of points needs each one's slide, in a column named slide.")
    wanted = {slide.casefold(), PureWindowsPath(slide).stem.casefold()}
    ours = {
        n for n in set(listed) if n and PureWindowsPath(image_file(n)).name.casefold() in wanted
    }
    if len({name[len(image_file(name)) :] for name in ours}) > 1:
        raise InputRejected("The table's points lie on more than one scene. Keep only one.")
    return [row for row, name in enumerate(listed) if name in ours]
