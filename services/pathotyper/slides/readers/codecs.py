"""JPEG and JPEG 2000 tiles, whose streams know their colours better than a file's header does."""

import numpy as np
from simplejpeg import decode_jpeg, decode_jpeg_header

from pathotyper.slides.colours import Samples

JPEG_2000_STARTS = (b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP")
"""How a bare stream starts, and one in a container."""
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64" + bytes(5)
"""Tells a JPEG decoder that the samples are not YCbCr, unless a JFIF marker says that they are."""


def decode_colour_jpeg(stream: bytes, shape: tuple[int, ...], tagged_rgb: bool) -> Samples:
    """Return RGB. Other decoders ignore warnings of corrupt data, and believe any size."""
    # Only YCbCr is ever subsampled.
    if tagged_rgb and decode_jpeg_header(stream)[3] == "444":
        stream = stream[:2] + _RGB_MARKER + stream[2:]
    samples: Samples = decode_jpeg(stream, buffer=np.empty(shape, np.uint8))
    return samples


def has_hole(stream: bytes) -> bool:
    """Return whether a copy left blocks of zeros in JPEG 2000, which would decode as noise."""
    body, end, _ = stream.partition(b"\xff\xd9")
    return bytes(4096) in body or (not end and body.endswith(bytes(16)))


def decodes_to_rgb(stream: bytes) -> bool:
    """Return whether the decoder itself turns the YCbCr of this JPEG 2000 stream into RGB."""
    size = stream.index(JPEG_2000_STARTS[0])
    subsampled = stream[size + 46] > 1
    transformed = stream[stream.index(b"\xff\x52\x00", size + 51) + 8] > 0
    return subsampled or transformed
