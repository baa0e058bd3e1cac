import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, encapsulate_extended

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from tests.support.slide_files import BLUE, PINK, flat, noise, read_whole, write_tiled_dicom

PICTURE = noise(96, 64)
YCBCR = np.asarray(Image.fromarray(flat(PINK, 32, 32)).convert("YCbCr"))


def tiles(image):
    return [image[y : y + 32, x : x + 32].copy() for y in (0, 32) for x in (0, 32, 64)]


def lossless(image):
    return [imagecodecs.jpegls_encode(tile) for tile in tiles(image)]


def write(path, frames, syntax=uid.JPEGLSLossless, size=(96, 64), **fields):
    return write_tiled_dicom(path, frames, size, 32, 0.5, syntax, **fields)


def planar_jpegls(tile):
    """One scan for each colour in turn, spliced from three grey streams."""
    stream = bytes.fromhex("ffd8 fff7 0011 08 0020 0020 03 011100 021100 031100")
    for number in range(3):
        grey = imagecodecs.jpegls_encode(tile[..., number].copy())
        scan = grey[grey.index(b"\xff\xda\0\x08") : grey.rindex(b"\xff\xd9")]
        stream += scan[:5] + bytes([number + 1]) + scan[6:]
    return stream + b"\xff\xd9"


def item(**fields):
    dataset = Dataset()
    dataset.update(fields)
    return dataset


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLSLossless, planar_jpegls),
        (uid.JPEG2000Lossless, lambda tile: imagecodecs.jpeg2k_encode(tile, codecformat="J2K")),
        (uid.HTJ2KLossless, lambda tile: imagecodecs.htj2k_encode(tile, reversible=True)),
    ],
)
def test_lossless_frames_are_read_exactly(tmp_path, syntax, encode):
    path = write(tmp_path / "a.dcm", [*map(encode, tiles(PICTURE))], syntax)
    assert np.array_equal(read_whole(path), PICTURE)


@pytest.mark.parametrize(
    ("tag", "syntax", "frame"),
    [
        ("RGB", uid.JPEGBaseline8Bit, imagecodecs.jpeg_encode(flat(PINK, 32, 32), 95)),
        (
            "YBR_FULL_422",
            uid.JPEGBaseline8Bit,
            imagecodecs.jpeg8_encode(flat(PINK, 32, 32), 95, colorspace="RGB", outcolorspace="RGB"),
        ),
        ("YBR_ICT", uid.JPEG2000, imagecodecs.jpeg2k_encode(YCBCR, codecformat="J2K", mct=False)),
        (
            "YBR_FULL",
            uid.JPEG2000,
            imagecodecs.jpeg2k_encode(flat(PINK, 32, 32), codecformat="J2K"),
        ),
        ("YBR_FULL", uid.JPEGLSLossless, imagecodecs.jpegls_encode(YCBCR)),
    ],
    ids=["YCbCr as RGB", "RGB as YCbCr", "untransformed", "transformed", "JPEG-LS"],
)
def test_colours_follow_the_stream_where_it_contradicts_the_tag(tmp_path, tag, syntax, frame):
    path = write(tmp_path / "a.dcm", [frame] * 6, syntax, PhotometricInterpretation=tag)
    assert np.abs(read_whole(path) - np.array(PINK)).max() <= 3


@pytest.mark.parametrize("table", ["none", "fragments", "extended"])
def test_frames_are_found_however_they_are_listed(tmp_path, table):
    frames = lossless(PICTURE)
    fields = {"PixelData": encapsulate(frames, 1 + (table == "fragments"), has_bot=False)}
    if table == "extended":
        names = "PixelData", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"
        fields = dict(zip(names, encapsulate_extended(frames), strict=True))
    assert np.array_equal(read_whole(write(tmp_path / "a.dcm", frames, **fields)), PICTURE)


def test_middle_focal_plane_is_read_across_a_concatenation(tmp_path):
    frames = lossless(flat(PINK, 96, 64)) + lossless(PICTURE) + lossless(flat(BLUE, 96, 64))
    for name, first, part in (("b", 0, frames[:8]), ("a", 8, frames[8:])):
        whole = {"ConcatenationUID": "1.9", "TotalPixelMatrixFocalPlanes": 3}
        write(tmp_path / f"{name}.dcm", part, ConcatenationFrameOffsetNumber=first, **whole)
    assert np.array_equal(read_whole(tmp_path), PICTURE)


def test_middle_focal_plane_is_read_when_each_has_a_file(tmp_path):
    for number, (depth, image) in enumerate([(0, PICTURE), (1, ~PICTURE), (-1, ~PICTURE)]):
        origin = [item(ZOffsetInSlideCoordinateSystem=depth)]
        own = {"SOPInstanceUID": f"1.{number}", "TotalPixelMatrixOriginSequence": origin}
        write(tmp_path / f"{number}.dcm", lossless(image), **own)
    assert np.array_equal(read_whole(tmp_path), PICTURE)


def test_sparse_frames_lie_where_they_say_and_the_rest_is_white(tmp_path):
    places = [
        item(ColumnPositionInTotalImagePixelMatrix=x, RowPositionInTotalImagePixelMatrix=y)
        for x, y in ((65, 33), (1, 1))
    ]
    frames = lossless(PICTURE)
    path = write(
        tmp_path / "a.dcm",
        [frames[5], frames[0]],
        DimensionOrganizationType="TILED_SPARSE",
        PerFrameFunctionalGroupsSequence=[item(PlanePositionSlideSequence=[p]) for p in places],
    )
    expected = flat((255, 255, 255), 96, 64)
    expected[:32, :32], expected[32:, 64:] = PICTURE[:32, :32], PICTURE[32:, 64:]
    assert np.array_equal(read_whole(path), expected)


def test_frame_that_is_cut_short_is_unreadable(tmp_path):
    frames = [imagecodecs.jpeg_encode(tile) for tile in tiles(PICTURE)]
    path = write(tmp_path / "a.dcm", frames, uid.JPEGBaseline8Bit)
    path.write_bytes(path.read_bytes()[:-200])
    with open_slide(path) as slide:
        assert slide.scenes[0].read(Box(0, 0, 96, 64), 0.5).unreadable == [Box(64, 32, 96, 64)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"syntax": uid.RLELossless}, "RLE Lossless"),
        ({"SamplesPerPixel": 1}, "Only colour"),
        ({"SOPClassUID": uid.CTImageStorage}, "not a whole-slide image"),
    ],
)
def test_sound_file_that_cannot_be_read_is_not_called_damaged(tmp_path, fields, cause):
    with pytest.raises(SlideRejected, match=cause):
        open_slide(write(tmp_path / "a.dcm", lossless(PICTURE), **fields))


def test_second_area_in_a_series_is_a_scene_or_is_refused(tmp_path):
    for number, size in enumerate([(96, 64), (64, 32)]):
        write(tmp_path / f"{number}.dcm", lossless(PICTURE), size=size, PyramidUID=f"1.{number}")
    with open_slide(tmp_path) as slide:
        assert [scene.extent[:2] for scene in slide.scenes] == [(96, 64), (64, 32)]
    write(tmp_path / "1.dcm", lossless(PICTURE), size=(64, 32))
    with pytest.raises(SlideRejected, match="several scanned areas"):
        open_slide(tmp_path)


def test_public_uncompressed_file_matches_pydicoms_frames(data):
    path = data / "slides/tiny/sm_image.dcm"
    frames = pydicom.dcmread(path).pixel_array.reshape(5, 5, 10, 10, 3)
    with open_slide(path) as slide:
        stored = slide.scenes[0].read_channels(
            Box(0, 0, 50, 50), slide.scenes[0].extent.pixel_size.mpp, [0, 1, 2]
        )
    assert np.array_equal(stored.pixels, frames.swapaxes(1, 2).reshape(50, 50, 3))
