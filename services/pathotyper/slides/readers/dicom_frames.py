"""The frames of one DICOM file, decoded one at a time."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets, parse_fragments

from pathotyper.errors import SlideRejected
from pathotyper.slides.colours import Samples
from pathotyper.slides.readers import codecs
from pathotyper.slides.scan import check_piece

_RAW = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_DECODERS: dict[str, Callable[..., Samples]] = {
    uid.JPEGBaseline8Bit: imagecodecs.jpeg8_decode,
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
    **{f"1.2.840.10008.1.2.4.{n}": imagecodecs.jpegxl_decode for n in (110, 111, 112)},
}
_FRAME_STARTS = (b"\xff\xd8\xff", *codecs.JPEG_2000_STARTS)
_ITEM_HEADER_BYTES = 8


class Frames:
    """One file's header, and its frames as RGB."""

    def __init__(self, stream: BinaryIO) -> None:
        self.header = dcmread(stream, stop_before_pixels=True)
        self._stream = stream
        self._syntax = self.header.file_meta.TransferSyntaxUID
        # The pixels follow their tag and length, and the type if that is explicit.
        self._start = stream.tell() + (8 if self._syntax == uid.ImplicitVRLittleEndian else 12)
        self._end = stream.seek(0, 2)

    def check(self) -> None:
        """Raise `SlideRejected` if the frames are of a kind that cannot be decoded."""
        header = self.header
        if self._syntax not in (*_RAW, *_DECODERS):
            name = self._syntax.name if self._syntax.name != self._syntax else "unknown"
            raise SlideRejected(
                f"The DICOM file's compression ({name}) is not supported. Export it with JPEG."
            )
        if header.SamplesPerPixel != 3 or header.BitsAllocated not in (8, 16):
            raise SlideRejected("Only colour DICOM is supported. Export the scan to OME-TIFF.")
        check_piece(header.Columns, header.Rows, 6)
        if self._start > self._end:
            raise EOFError

    def decode(self, index: int) -> Samples:
        header = self.header
        shape, dtype = (header.Rows, header.Columns, 3), np.dtype(f"<u{header.BitsAllocated // 8}")
        is_ycbcr = header.PhotometricInterpretation.startswith("YBR")
        length = math.prod(shape) * dtype.itemsize
        if self._syntax in _RAW:
            self._stream.seek(self._start + index * length)
            flat = np.frombuffer(self._stream.read(length), dtype)
            planar = header.get("PlanarConfiguration")
            samples = (
                np.dstack(list(flat.reshape(3, *shape[:2]))) if planar else flat.reshape(shape)
            )
        else:
            start, end = self._offsets[index : index + 2]
            self._stream.seek(start)
            data = b"".join(generate_fragments(self._stream.read(max(0, end - start))))
            if self._syntax == uid.JPEGBaseline8Bit:
                return codecs.decode_colour_jpeg(data, shape, tagged_rgb=not is_ycbcr)
            if data.startswith(codecs.JPEG_2000_STARTS):
                if codecs.has_hole(data) or b"\xff\xd9" not in data:
                    raise EOFError
                is_ycbcr = is_ycbcr and not codecs.decodes_to_rgb(data)
            else:
                is_ycbcr = is_ycbcr and self._syntax in uid.JPEGLSTransferSyntaxes
            # The buffer bounds the size. It has no shape, since JPEG-LS may hold planes.
            samples = _DECODERS[self._syntax](data, out=bytearray(length))
        return np.asarray(Image.fromarray(samples, "YCbCr").convert("RGB")) if is_ycbcr else samples

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each frame's first fragment lies, and then the end of the file."""
        self._stream.seek(self._start)
        listed = parse_basic_offsets(self._stream)
        if table := self.header.get("ExtendedOffsetTable"):
            listed = np.frombuffer(table, "<u8").tolist()
        if listed:
            return [*(self._stream.tell() + offset for offset in listed), self._end]
        count, offsets = parse_fragments(self._stream)
        if count > int(self.header.get("NumberOfFrames", 1)):
            offsets = list(filter(self._starts_frame, offsets))
        return [*offsets, self._end]

    def _starts_frame(self, offset: int) -> bool:
        self._stream.seek(offset + _ITEM_HEADER_BYTES)
        return self._stream.read(8).startswith(_FRAME_STARTS)
