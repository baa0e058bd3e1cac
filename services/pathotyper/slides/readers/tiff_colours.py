"""What the samples of a TIFF's pages mean."""

import re
from dataclasses import replace

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from pathotyper.errors import SlideRejected
from pathotyper.slides.colours import Alpha, Colours
from pathotyper.slides.readers.tiff_metadata import Description

_ALPHA: dict[int, Alpha] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}
_NO_NAME = re.compile(r"(c|ch|channel)?[ :]?[\d:/]*( - .*)?", re.IGNORECASE)
"""What Bio-Formats, ImageJ and QuPath call a channel that has no name."""
_TRANSMITTED = re.compile(
    r"bright[ _-]?field|transmi|\bh ?& ?e\b|\b(tl|bf|rgb)(\b|_)", re.IGNORECASE
)
_CONVERTING_CODECS = {
    COMPRESSION.JPEG,
    COMPRESSION.OJPEG,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.JPEG2000,
}
"""Their decoders turn YCbCr into RGB themselves."""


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
    transmitted = bool(names) and all(map(_TRANSMITTED.search, names))
    return not description.fluorescent and (named_so or unnamed or transmitted)
