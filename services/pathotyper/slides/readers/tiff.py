"""SVS, OME-TIFF, QPTIFF and plain TIFF, through tifffile: which images are scans."""

import re
from contextlib import ExitStack
from pathlib import Path

from tifffile import COMPRESSION, TiffFile, TiffPage, TiffPageSeries

from pathotyper.slides.formats import Format, damaged
from pathotyper.slides.readers.tiff_colours import colours_of, is_vips_ycbcr
from pathotyper.slides.readers.tiff_metadata import Description, describe, tagged_size
from pathotyper.slides.readers.tiff_stacks import scans_of
from pathotyper.slides.readers.ventana import stitched
from pathotyper.slides.reductions import SCANNER_TILES_PX, has_same_shape, is_padded_copy
from pathotyper.slides.scan import Scan

_NAMES = {"svs": "SVS", "ome": "OME-TIFF", "qpi": "QPTIFF", "scn": "SCN", "bif": "BIF"}
_LEAST_REDUCTION = 1.9
_NUMBERED = re.compile(r"(.*#|Series )\d+|")
"""Bio-Formats names the levels of a flattened pyramid so, and may give them all one pixel size."""


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    tiff = resources.enter_context(_open(file))
    if name := _vendor_format(tiff):
        from openslide import OpenSlideError

        from pathotyper.slides.readers.through_openslide import read_scan

        fluorescent = bool((tiff.pages.first.ndpi_tags or {}).get("Fluorescence"))
        try:
            return name, [read_scan(file, resources, fluorescent=fluorescent)]
        except OpenSlideError:
            # OpenSlide refuses a DP 200's joints, a Versa's macro image, and unlike regions.
            if name not in ("SCN", "BIF"):
                raise
    second = tiff.pages[1].aspage() if tiff.pages.is_multipage else None
    if second is not None and second.is_reduced and second.is_tiled:
        # vips copies the description of a pyramid's source, whose layout no longer holds.
        vars(tiff).update(is_imagej=False, is_svs=False)
    everything = tiff.series
    layout = everything[0].kind
    # These formats hold one scan, followed by its thumbnail, label and macro.
    candidates = everything[:1] if layout in ("svs", "qpi", "bif") else everything
    described = list(zip(candidates, describe(tiff, candidates), strict=True))
    mains = [one for one in described if not any(_accompanies(*one, *other) for other in described)]
    # tifffile lists a level as an image of its own if the steps of the pyramid are uneven.
    strays = [series for series in candidates if all(series is not main for main, _ in mains)]
    scans = [
        scan
        for series, description in mains
        for scan in scans_of(_pyramid(series, strays if len(mains) == 1 else []), description)
    ]
    if _is_unfinished(tiff, layout):
        raise damaged(kind)
    if layout == "bif":
        scans = [stitched(scans[0], candidates[0].keyframe)]
    return _NAMES.get(layout, kind), scans


def _open(file: Path) -> TiffFile:
    # NDPI passes 4 GiB under a classic header, which tifffile expects only of a file named so.
    with file.open("rb") as stream:
        long_offsets = stream.read(4) == b"II*\0" and file.stat().st_size >= 2**32
    # An OME header may name other files, which the slide's hash would not cover.
    return TiffFile(file, _multifile=False, is_ndpi=long_offsets)


def _is_unfinished(tiff: TiffFile, layout: str) -> bool:
    """Whether the export stopped before its first tile, or the copy before its last page."""
    if not any(tiff.pages.first.databytecounts):
        return True
    # In these, a lost page is either missed when it is read, or is not needed.
    if layout in ("svs", "ome", "imagej") or (link := tiff.pages.next_page_offset) is None:
        return False
    tiff.filehandle.seek(link)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize)) or not tiff.pages[-1].shape


def _vendor_format(tiff: TiffFile) -> str | None:
    """The name of a format whose tiles only OpenSlide places, or colours, rightly."""
    page = tiff.pages.first
    # Some Aperio scanners drop tiles from reduced levels. OpenSlide draws them from a finer one.
    has_gaps = page.is_svs and any(0 in level.databytecounts for level in tiff.pages[1:])
    formats = {
        "NDPI": page.is_ndpi,
        "SCN": page.is_scn,
        "BIF": page.is_bif,
        "Philips TIFF": page.is_philips,
        "SVS": has_gaps or (page.is_svs and page.compression == COMPRESSION.APERIO_JP2000_YCBC),
    }
    return next((name for name, matches in formats.items() if matches), None)


def _accompanies(
    series: TiffPageSeries, description: Description, other: TiffPageSeries, others: Description
) -> bool:
    """Whether an image is a reduced copy of another, or a photograph that goes with it."""
    page, main = series.keyframe, other.keyframe
    if page.is_mask:
        return True
    if (
        series.kind == "scn"
        or page.imagewidth * page.imagelength >= main.imagewidth * main.imagelength
    ):
        return False
    is_copy = _same_shape(page, main) and main.imagewidth >= _LEAST_REDUCTION * page.imagewidth
    stated, main_stated = description.size, others.size
    if series.kind == "ome" and stated and main_stated and stated.mpp < 1.1 * main_stated.mpp:
        return is_copy and stated == main_stated and bool(_NUMBERED.fullmatch(description.name))
    is_copy |= _is_padded_level(page, main) and not (stated and stated == main_stated)
    return page.is_reduced or is_copy or (main.is_tiled and not page.is_tiled)


def _same_shape(page: TiffPage, main: TiffPage) -> bool:
    return has_same_shape(_size_px(main), _size_px(page))


def _size_px(page: TiffPage) -> tuple[int, int]:
    return page.imagewidth, page.imagelength


def _is_padded_level(page: TiffPage, main: TiffPage) -> bool:
    own_tile = page.tilewidth, page.tilelength
    tried = [(own_tile, 2**step) for step in range(1, main.imagewidth.bit_length())]
    if (own := tagged_size(page)) and (finest := tagged_size(main)):
        stated = round(own.mpp / finest.mpp)
        tried += [((side, side), stated) for side in SCANNER_TILES_PX if stated > 1]
    sizes = _size_px(main), _size_px(page)
    return page.is_tiled and any(is_padded_copy(*sizes, *each) for each in tried)


def _pyramid(main: TiffPageSeries, strays: list[TiffPageSeries]) -> list[TiffPageSeries]:
    """The levels of an image, finest first."""
    if is_vips_ycbcr(main.keyframe):  # It converts the colours once more for each level.
        return [main]
    levels = list(main.levels)
    for stray in strays:
        page = stray.keyframe
        # Padding gives a small label the size of a level too, but only a level states its scale.
        padded = _is_padded_level(page, main.keyframe) and tagged_size(page) is not None
        alike = (_same_shape(page, main.keyframe) or padded) and len(stray) == len(main)
        if alike and page.is_tiled and not page.is_mask:
            levels += stray.levels
    # One colour model serves the whole pyramid.
    usable = [level for level in levels if _encoding(level) == _encoding(main)]
    return sorted(usable, key=lambda level: -level.keyframe.imagewidth)


def _encoding(series: TiffPageSeries) -> tuple[object, ...]:
    page = series.keyframe
    return colours_of(page, 1, Description(None)).model, page.samplesperpixel, page.dtype
