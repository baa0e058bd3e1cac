"""What a TIFF's dialects say about each image: its name, pixel size and channels."""

import re
from collections.abc import Sequence
from html import unescape
from typing import NamedTuple
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring
from tifffile import TiffFile, TiffPage, TiffPageSeries

from pathotyper.geometry import PixelSize
from pathotyper.slides.pixel_size import stated_size

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_PRINTING_DPI = {720, 1000, 1200, 1440, 2400, 4800, 9600}
"""Settings of printers and flatbeds that are fine enough to pass for a slide's overview."""
_FLUORESCENCE = {"Fluor", "EmissionWavelength", "ExcitationWavelength"}


class Description(NamedTuple):
    size: PixelSize | None
    name: str = ""
    fluorescent: bool = False
    channel_names: tuple[str, ...] = ()
    corner_px: tuple[int, int] = (0, 0)
    """Of the scan, on the glass."""


def describe(tiff: TiffFile, series: Sequence[TiffPageSeries]) -> list[Description]:
    if series[0].kind == "ome":
        images = fromstring(tiff.ome_metadata or "").findall("{*}Image")
        stored = [image for image in images if image.find("{*}Pixels/{*}TiffData") is not None]
        return [_ome(image, one.keyframe) for image, one in zip(stored, series, strict=True)]
    if series[0].kind == "scn":
        images = fromstring(tiff.scn_metadata or "").findall(".//{*}image[{*}pixels]")
        return [_leica(image, one.keyframe) for image, one in zip(images, series, strict=True)]
    if series[0].kind == "bif":
        found = re.search(rb'ScanRes="([\d.]+)"', tiff.pages.first.tags["XMP"].value)
        return [Description(stated_size(*[found[1].decode()] * 2) if found else None)]
    unit = (tiff.imagej_metadata or {}).get("unit")
    return [
        _unlinked_ome(tiff, one.keyframe)
        or Description(
            _aperio_size(one.keyframe) or tagged_size(one.keyframe, unit),
            name=one.name or one.keyframe.description,
            channel_names=_page_names(tiff, one),
        )
        for one in series
    ]


def _unlinked_ome(tiff: TiffFile, page: TiffPage) -> Description | None:
    """Describe a page by the image of its size, in an OME header that names no pages."""
    if not tiff.is_ome or "TiffData" in (header := tiff.ome_metadata or ""):
        return None
    size = f"[@SizeX='{page.imagewidth}'][@SizeY='{page.imagelength}']"
    image = fromstring(header).find(f"{{*}}Image/{{*}}Pixels{size}/..")
    return None if image is None else _ome(image, page)


def _leica(image: Element, page: TiffPage) -> Description:
    view = image.findall("{*}view")[0].attrib
    x_nm, y_nm = float(view["sizeX"]) / page.imagewidth, float(view["sizeY"]) / page.imagelength
    fluorescent = image.findtext(".//{*}illuminationSource") == "fluorescence"
    corner_px = int(float(view["offsetX"]) / x_nm), int(float(view["offsetY"]) / y_nm)
    return Description(stated_size(x_nm, y_nm, "nm"), fluorescent=fluorescent, corner_px=corner_px)


def _ome(image: Element, page: TiffPage) -> Description:
    pixels = image.findall("{*}Pixels")[0]
    size = stated_size(
        pixels.get("PhysicalSizeX"),
        pixels.get("PhysicalSizeY"),
        pixels.get("PhysicalSizeXUnit", "µm"),
        pixels.get("PhysicalSizeYUnit", "µm"),
    )
    channels = pixels.findall("{*}Channel")
    fluorescent = any(
        channel.get("ContrastMethod") == "Fluorescence"
        or channel.get("IlluminationType") == "Epifluorescence"
        or (page.samplesperpixel == 1 and not _FLUORESCENCE.isdisjoint(channel.attrib))
        for channel in channels
    )
    names = tuple(channel.get("Name") or channel.get("Fluor", "") for channel in channels)
    return Description(size or tagged_size(page), image.get("Name", ""), fluorescent, names)


def _page_names(tiff: TiffFile, series: TiffPageSeries) -> tuple[str, ...]:
    if series.kind == "qpi" and series.keyframe.samplesperpixel == 1:
        # Its XML claims to be UTF-16, which a parser refuses once it has been decoded.
        pages = (page.aspage() for page in series if page is not None)
        found = (re.search(r"<Name>([^<]*)", page.description) for page in pages)
        return tuple(unescape(name[1]) if name else "" for name in found)
    labels = (tiff.imagej_metadata or {}).get("Labels", ())
    return tuple(labels) if isinstance(labels, list) else ()


def _aperio_size(page: TiffPage) -> PixelSize | None:
    # Scanners set to some locales write a decimal comma.
    found = re.search(r"\|\s*MPP\s*=\s*([^|\s]+)", page.description) if page.is_svs else None
    return stated_size(*[found[1].replace(",", ".")] * 2) if found else None


def tagged_size(page: TiffPage, unit: str | None = None) -> PixelSize | None:
    fractions = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if not all(isinstance(fraction, tuple) and all(fraction) for fraction in fractions):
        return None
    x, y = (fraction[1] / fraction[0] for fraction in fractions)
    unit = unit or _RESOLUTION_UNITS.get(page.resolutionunit, "")
    return None if unit == "inch" and round(1 / x) in _PRINTING_DPI else stated_size(x, y, unit)
