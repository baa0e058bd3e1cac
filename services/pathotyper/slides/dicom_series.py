"""The DICOM files of one slide: a file for each level, label and overview, in one series."""

import warnings
from pathlib import Path

from pydicom.filereader import read_partial
from pydicom.tag import Tag

_SERIES_UID = Tag("SeriesInstanceUID")


def group_series(files: list[Path]) -> list[list[Path]]:
    """Group files by series, in the order given.

    A damaged file stands alone, to fail when opened.
    """
    series: dict[str | Path, list[Path]] = {}
    for file in files:
        series.setdefault(series_uid(file) or file, []).append(file)
    return list(series.values())


def series_uid(file: Path) -> str | None:
    try:
        with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            # What follows the UID includes a record for each of up to a million frames.
            header = read_partial(stream, stop_when=lambda tag, *_: tag > _SERIES_UID)
            return str(header.SeriesInstanceUID)
    except Exception:
        return None
