"""Which kind of file a slide is."""

import re
from pathlib import Path
from typing import BinaryIO, Literal

from pathotyper.errors import SlideRejected

Format = Literal["TIFF", "PNG", "JPEG", "MRXS", "DICOM", "VSI", "CZI", "OME-Zarr"]

SUFFIXES = frozenset(
    {".svs", ".ndpi", ".mrxs", ".vsi", ".czi", ".dcm", ".qptiff", ".scn", ".bif"}
    | {".tif", ".tiff", ".btf", ".tf2", ".tf8", ".png", ".jpg", ".jpeg"}
)

ZARR_HEADERS = ("zarr.json", ".zgroup")
"""One of these files makes its folder a Zarr group, and is that slide's main file."""
_BY_SUFFIX: dict[str, Format] = {".mrxs": "MRXS", ".vsi": "VSI"}
"""These files are themselves a JPEG and a TIFF, of a preview; the scan lies in a folder."""
_BY_SIGNATURE: dict[Format, tuple[int, tuple[bytes, ...]]] = {
    # First, since a DICOM file's preamble may be a TIFF header.
    "DICOM": (128, (b"DICM",)),
    "TIFF": (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    "PNG": (0, (b"\x89PNG",)),
    "JPEG": (0, (b"\xff\xd8\xff",)),
    "CZI": (0, (b"ZISRAWFILE",)),
}
_UNSUPPORTED = (
    ".isyntax",
    ".i2syntax",
    ".kfb",
    ".sdpc",
    ".vms",
    ".vmu",
    ".svslide",
    ".nd2",
    ".lif",
)
_OLYMPUS_TAGS = b"\x18\0IS"
_HAS_EXTERNAL_FILE = re.compile(rb"\x0c\0\0\x40\x25\x4e\0\0.{4}\x01\0\0\0", re.DOTALL)
"""Olympus's tag 20005, set to true: its type, its number, the next tag's place, and its value."""
_SEARCHED_BYTES = 2**24


def identify(file: Path) -> Format:
    """Return a file's format, by its content where that tells, so a wrong suffix does no harm."""
    try:
        with file.open("rb") as stream:
            header = stream.read(132)
            if header.startswith(_OLYMPUS_TAGS, 8) and _points_to_pixels(stream):
                return "VSI"
    except OSError as error:
        raise unreadable(error) from None
    if file.name in ZARR_HEADERS:
        return "OME-Zarr"
    if kind := _BY_SUFFIX.get(file.suffix.lower()):
        return kind
    for kind, (offset, signatures) in _BY_SIGNATURE.items():
        if header.startswith(signatures, offset):
            return kind
    if header.startswith(b"PK\3\4"):
        raise SlideRejected("The file is a zip archive or a workbook, not a slide. Unpack it.")
    if (suffix := file.suffix.lower()) in _UNSUPPORTED and header:
        raise SlideRejected(f"The {suffix} format is not supported. Export the scan to OME-TIFF.")
    if not header:
        raise SlideRejected("The file is empty. Copy it again.")
    raise SlideRejected(
        "The file is damaged, or is not a slide in a supported format "
        "(SVS, NDPI, MRXS, VSI, CZI, DICOM, OME-Zarr, TIFF, PNG or JPEG)."
    )


def _points_to_pixels(stream: BinaryIO) -> bool:
    """Olympus's tags alone could also be those of a TIFF that holds its own scan."""
    return bool(_HAS_EXTERNAL_FILE.search(stream.read(_SEARCHED_BYTES)))


def damaged(kind: Format) -> SlideRejected:
    return SlideRejected(f"The {kind} file is damaged or incomplete. Copy or export it again.")


def unreadable(error: OSError) -> SlideRejected:
    return SlideRejected(f"The slide cannot be read: {(error.strerror or 'input error').lower()}.")
