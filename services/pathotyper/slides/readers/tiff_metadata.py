"""What a TIFF's dialects say about pixel size and colour."""

import re
from collections.abc import Sequence
from dataclasses import replace
from html import unescape
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import fromstring
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from pathotyper.errors import SlideRejected
from pathotyper.geometry import PixelSize
from pathotyper.slides.colours import Alpha, Colours
from pathotyper.slides.pixel_size import stated_size

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_PRINTING_DPI = {720, 1000, 1200, 1440, 2400, 4800, 9600}
"""Settings of printers and flatbeds that are fine enough to pass for a slide's overview."""
_ALPHA: dict[int, Alpha] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}
_FLUORESCENCE = {"Fluor", "EmissionWavelength", "ExcitationWavelength"}
_NO_NAME = re.compile(r"(c|ch|channel)?[ :]?[\d:/]*( - .*)?", re.IGNORECASE)
"""What Bio-Formats, ImageJ and QuPath call a channel that has no name."""
_CONVERTING_CODECS = {
    COMPRESSION.JPEG,
    COMPRESSION.OJPEG,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.JPEG2000,
}
"""Their decoders turn YCbCr into RGB themselves."""


class Description(NamedTuple):
    size: PixelSize | None
    name: str = ""
    fluorescent: bool = False
    channel_names: tuple[str, ...] = ()


def describe(tiff: TiffFile, series: Sequence[TiffPageSeries]) -> list[Description]:
    if series[0].kind == "ome":
        images = fromstring(tiff.ome_metadata or "").findall("{*}Image")
        stored = [image for image in images if image.find("{*}Pixels/{*}TiffData") is not None]
        return [_ome(image, one.keyframe) for image, one in zip(stored, series, strict=True)]
    unit = (tiff.imagej_metadata or {}).get("unit")
    return [
        Description(
            _aperio_size(one.keyframe) or _tagged_size(one.keyframe, unit),
            name=one.name or one.keyframe.description,
            channel_names=_page_names(tiff, one),
        )
        for one in series
    ]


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
    return Description(size or _tagged_size(page), image.get("Name", ""), fluorescent, names)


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


def _tagged_size(page: TiffPage, unit: str | None = None) -> PixelSize | None:
    fractions = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if not all(isinstance(fraction, tuple) and all(fraction) for fraction in fractions):
        return None
    x, y = (fraction[1] / fraction[0] for fraction in fractions)
    unit = unit or _RESOLUTION_UNITS.get(page.resolutionunit, "")
    return None if unit == "inch" and round(1 / x) in _PRINTING_DPI else stated_size(x, y, unit)


def colours_of(page: TiffPage, page_count: int, description: Description) -> Colours:
    """The colour model of an image whose channels lie in `page_count` pages like `page`."""
    profile = page.iccprofile
    if page_count > 1:
        is_rgb = page_count == 3 and _are_colours(page, description)
        return Colours("RGB", icc_profile=profile) if is_rgb else Colours("channels")
    extra = page.extrasamples
    alpha = _ALPHA.get(extra[-1]) if extra and page.samplesperpixel > 1 else None
    plain = Colours(alpha=alpha, icc_profile=profile)
    match page.photometric:
        case PHOTOMETRIC.RGB if page.samplesperpixel >= 3:
            return replace(plain, model="YCbCr") if is_vips_ycbcr(page) else plain
        case PHOTOMETRIC.YCBCR if page.samplesperpixel >= 3:
            converted = page.compression in _CONVERTING_CODECS and page.planarconfig == 1
            return plain if converted else replace(plain, model="YCbCr")
        case PHOTOMETRIC.SEPARATED if page.samplesperpixel >= 4:
            return replace(plain, model="CMYK")
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            # The standard asks for 16-bit entries, but some writers store 8.
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return replace(plain, model="palette", palette=palette.astype(np.uint8))
        case PHOTOMETRIC.MINISBLACK:
            several = page.samplesperpixel > 1 + bool(plain.alpha)
            return replace(plain, model="channels" if several else "grey")
        case PHOTOMETRIC.MINISWHITE:
            return replace(plain, model="inverted grey")
    raise SlideRejected("The TIFF's colour space is not supported. Save it as RGB.")


def is_vips_ycbcr(page: TiffPage) -> bool:
    """vips puts YCbCr in JPEG 2000 and tags it RGB. Other writers of this codec sign the file."""
    if page.compression != COMPRESSION.JPEG_2000_LOSSY or page.software or page.extrasamples:
        return False
    # The decoder itself converts subsampled colour. This byte is the second component's step.
    file = page.parent.filehandle
    file.seek(page.dataoffsets[0])
    header = file.read(47)
    return header.startswith(b"\xff\x4f") and header.endswith(b"\1")


def _are_colours(page: TiffPage, description: Description) -> bool:
    """Whether three grey pages are the red, green and blue of one picture, as Fiji splits it."""
    names = description.channel_names
    named_so = [name[:1].lower() for name in names] == ["r", "g", "b"]
    unnamed = page.dtype == np.uint8 and all(map(_NO_NAME.fullmatch, names))
    return not description.fluorescent and (named_so or unnamed)
