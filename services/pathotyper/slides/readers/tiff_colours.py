"""What the samples of a TIFF's pages mean."""

from dataclasses import replace

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from pathotyper.errors import SlideRejected
from pathotyper.slides.colours import Alpha, Colours, colour_order
from pathotyper.slides.readers.tiff_metadata import Description

_ALPHA: dict[int, Alpha] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}
_CONVERTING_CODECS = {
    COMPRESSION.JPEG,
    COMPRESSION.OJPEG,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.JPEG2000,
}
"""Their decoders turn YCbCr into RGB themselves."""


def colours_of(page: TiffPage, page_count: int, description: Description) -> Colours:
    """Return the colour model of an image whose channels lie in `page_count` pages like `page`."""
    profile = page.iccprofile
    if page_count > 1:
        named_so = colour_order(description.channel_names, page.dtype)
        is_rgb = page_count == 3 and named_so and not description.fluorescent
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
    """Return whether the page is vips's JPEG 2000, which holds YCbCr but is tagged RGB.

    Other writers of this codec sign the file.
    """
    if page.compression != COMPRESSION.JPEG_2000_LOSSY or page.software or page.extrasamples:
        return False
    # The decoder itself converts subsampled colour. This byte is the second component's step.
    file = page.parent.filehandle
    file.seek(page.dataoffsets[0])
    header = file.read(47)
    return header.startswith(b"\xff\x4f") and header.endswith(b"\1")
