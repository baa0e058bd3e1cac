"""Padded pyramids, focal planes as pages, overlapping tiles, and headers that say too little."""

import math

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile

from pathotyper.geometry import Box
from pathotyper.slides import open_slide
from tests.support.slide_files import (
    BLUE,
    PINK,
    flat,
    noise,
    per_cm,
    read_whole,
    write_dicom,
    write_tiled_dicom,
)
from tests.support.stained import tissue

WHITE = (255, 255, 255)


@pytest.mark.parametrize("states", ["each", "the finest's", "no"])
@pytest.mark.parametrize("flagged", [True, False])
def test_padded_tiff_levels_show_a_mark_in_its_place(tmp_path, states, flagged):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for factor in (1, 2, 4):
            width, height = (64 * math.ceil(side / factor / 64) for side in (576, 320))
            level = flat(WHITE, width, height)
            level[240 // factor : 280 // factor, 480 // factor : 560 // factor] = BLUE
            tags = {"each": per_cm(factor / 4), "the finest's": per_cm(1 / 4), "no": {}}[states]
            reduced = int(factor > 1 and (flagged or states == "the finest's"))
            tiff.write(level, tile=(64, 64), subfiletype=reduced, metadata=None, **tags)
    expected = flat(WHITE, 144, 80)
    expected[60:70, 120:140] = BLUE
    with open_slide(tmp_path / "a.tif", 0.25) as slide:
        (scene,) = slide.scenes
        pixels = scene.read(scene.extent.box_at(1), 1).pixels
    assert np.array_equal(pixels[..., 0] < 150, expected[..., 0] < 150)


def padded_levels(unit):
    for factor in (1, 2, 4):
        width, height = (unit * math.ceil(side / factor / unit) for side in (1280, 1100))
        level = flat(WHITE, width, height)
        level[960 // factor : 1040 // factor, 1120 // factor : 1200 // factor] = BLUE
        yield factor, level


def assert_mark_is_in_place(path):
    with open_slide(path) as slide:
        (scene,) = slide.scenes
        assert scene.has_pyramid
        for factor in (2, 4):
            pixels = scene.read(scene.extent.box_at(factor / 4), factor / 4).pixels
            dark = np.argwhere(pixels[..., 0] < 150) * factor
            assert [*dark.min(axis=0), *dark.max(axis=0) + factor] == [960, 1120, 1040, 1200]


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize("tile", [128, 240])
def test_tiff_that_was_tiled_anew_after_padding_is_one_scene_in_place(tmp_path, tile, flagged):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for factor, level in padded_levels(512):
            tags = {"subfiletype": int(flagged and factor > 1), **per_cm(factor / 4)}
            tiff.write(level, tile=(tile, tile), metadata=None, **tags)
    assert_mark_is_in_place(tmp_path / "a.tif")


@pytest.mark.parametrize("unit", [100, 512])
def test_dicom_level_keeps_its_stated_scale_whatever_it_is_padded_to(tmp_path, unit):
    for factor, level in padded_levels(unit):
        write_dicom(tmp_path / f"{factor}.dcm", level, factor / 4)
    assert_mark_is_in_place(tmp_path)


def test_philips_tiff_takes_each_levels_scale_from_its_header(tmp_path):
    def objects(name, kind, bodies):
        listed = "".join(f'<DataObject ObjectType="{kind}">{each}</DataObject>' for each in bodies)
        return f'<Attribute Name="{name}"><Array>{listed}</Array></Attribute>'

    spacings = [
        f'<Attribute Name="DICOM_PIXEL_SPACING">"{mm}" "{mm}"</Attribute>'
        for mm in (0.00025, 0.0005, 0.001)
    ]
    scan = f'<Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>{spacings[0]}' + objects(
        "PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE", "PixelDataRepresentation", spacings
    )
    images = objects("PIM_DP_SCANNED_IMAGES", "DPScannedImage", [scan])
    header = f'<?xml version="1.0"?><DataObject ObjectType="DPUfsImport">{images}</DataObject>'
    with tifffile.TiffWriter(tmp_path / "a.tiff") as tiff:
        for factor, level in padded_levels(512):
            tags = {"description": header} if factor == 1 else {"subfiletype": 1}
            tiff.write(level, tile=(512, 512), software="Philips DP v1.0", metadata=None, **tags)
    assert_mark_is_in_place(tmp_path / "a.tiff")


def test_padded_dicom_of_full_size_shows_its_far_corner_in_place(tmp_path):
    mark = Box(98_304, 53_248, 99_328, 54_272)
    blank = imagecodecs.jpeg_encode(flat(WHITE, 1024, 1024), 10, optimize=True)
    for factor in (1, 4, 16, 64):
        columns, rows = (math.ceil(side / factor / 1024) for side in (100_000, 55_000))
        (column, x), (row, y) = (divmod(edge // factor, 1024) for edge in mark[:2])
        tile = flat(WHITE, 1024, 1024)
        tile[y : y + 1024 // factor, x : x + 1024 // factor] = BLUE
        frames = [blank] * (rows * columns)
        frames[row * columns + column] = imagecodecs.jpeg_encode(tile, 95)
        size = (100_000, 55_000) if factor == 1 else (columns * 1024, rows * 1024)
        write_tiled_dicom(tmp_path / f"{factor}.dcm", frames, size, 1024, factor / 4)
    with open_slide(tmp_path) as slide:
        for factor in (1, 4, 16, 64):
            box = Box(*(edge // factor for edge in mark.grown(256)))
            dark = slide.scenes[0].read(box, factor / 4).pixels[..., 0] < 150
            found = np.argwhere(dark)
            assert [*found.min(axis=0), *found.max(axis=0) + 1] == [256 / factor] * 2 + [
                1280 / factor
            ] * 2


def write_pages(path, pages):
    for page in pages:
        tifffile.imwrite(path, page, append=True)
    return path


def test_sharpest_of_the_pages_that_show_the_same_cells_is_the_only_scene(tmp_path):
    sharp = tissue(400, 400)
    path = write_pages(tmp_path / "a.tif", [sharp, *(cv2.blur(sharp, (n, n)) for n in (5, 11))])
    with open_slide(path, 0.5) as slide:
        assert len(slide.scenes) == 1
    assert np.array_equal(read_whole(path), sharp)


def test_planes_that_have_drifted_and_are_listed_as_ome_images_are_one_scene(tmp_path):
    whole = tissue(420, 420)
    sharp = whole[10:410, 10:410]
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for plane in (
            cv2.blur(whole[:400, :400], (5, 5)),
            sharp,
            cv2.blur(whole[20:, 20:], (5, 5)),
        ):
            tiff.write(plane)
    with open_slide(tmp_path / "a.ome.tif", 0.5) as slide:
        assert (slide.format, len(slide.scenes)) == ("OME-TIFF", 1)
    assert np.array_equal(read_whole(tmp_path / "a.ome.tif"), sharp)


@pytest.mark.parametrize(
    ("names", "stored"),
    [
        (["Blue", "Green", "Red"], [2, 1, 0]),
        (["Channel R", "Channel G", "Channel B"], [0, 1, 2]),
        (["BF_G", "BF_B", "BF_R"], [1, 2, 0]),
    ],
)
def test_grey_planes_take_their_colours_from_their_names(tmp_path, names, stored):
    planes, header = np.moveaxis(noise(), 2, 0)[stored], {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, photometric="minisblack", metadata=header)
    with open_slide(tmp_path / "a.ome.tif", 0.5) as slide:
        assert slide.scenes[0].brightfield
    assert np.array_equal(read_whole(tmp_path / "a.ome.tif"), noise())


def test_pages_of_one_size_that_show_other_cells_are_scenes(tmp_path):
    both = tissue(800, 800)
    with open_slide(
        write_pages(tmp_path / "a.tif", [both[:400, :400], both[333:733, 377:777]]), 0.5
    ) as slide:
        assert len(slide.scenes) == 2


def test_overlapping_ventana_tiles_are_stitched(tmp_path):
    picture = noise(96, 64)
    # Rows from the top, each with the numbers of its tiles and their overlaps.
    rows = [((6, 5, 4), (4, 6)), ((1, 2, 3), (10, 0))]
    stored, joints = np.zeros_like(picture), ""
    for row, (numbers, overlaps) in enumerate(rows):
        band = slice(32 * row, 32 * row + 32)
        lefts = np.arange(3) * 32 - np.cumsum([0, *overlaps])
        stored[band] = np.hstack([picture[band, left : left + 32] for left in lefts])
        joints += "".join(
            f'<TileJointInfo FlagJoined="1" Confidence="100" Direction="LEFT" Tile1="{one}" '
            f'Tile2="{other}" OverlapX="{overlap}" OverlapY="0"/>'
            for one, other, overlap in zip(numbers, numbers[1:], overlaps, strict=False)
        )
    headers = {
        "Label Image": '<Metadata><iScan Magnification="20" ScanRes="0.5"/></Metadata>',
        "level=0 mag=20 quality=90": '<EncodeInfo><SlideStitchInfo><ImageInfo AOIScanned="1" '
        f'Width="32" Height="32" NumRows="2" NumCols="3">{joints}</ImageInfo></SlideStitchInfo>'
        '<AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>',
    }
    with tifffile.TiffWriter(tmp_path / "a.bif", bigtiff=True) as tiff:
        for (text, header), image in zip(headers.items(), [flat(PINK), stored], strict=True):
            xmp = (700, 1, len(header), header.encode(), False)
            tiff.write(
                image,
                tile=(32, 32),
                description=text,
                software="ScanOutputManager",
                metadata=None,
                extratags=[xmp],
            )
    assert np.array_equal(read_whole(tmp_path / "a.bif"), picture[:, :86])


def test_ome_header_that_names_no_pages_still_gives_the_pixel_size(tmp_path):
    header = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" SizeX="96" '
        'SizeY="80" SizeC="3" SizeZ="1" SizeT="1" PhysicalSizeX="0.3" PhysicalSizeY="0.3">'
        '<Channel ID="Channel:0:0" SamplesPerPixel="3"/></Pixels></Image></OME>'
    )
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(), description=header, metadata=None)
    with open_slide(tmp_path / "a.ome.tif") as slide:
        assert [scene.extent for scene in slide.scenes] == [(96, 80, (0.3, 0.3))]
    assert np.array_equal(read_whole(tmp_path / "a.ome.tif"), noise())
