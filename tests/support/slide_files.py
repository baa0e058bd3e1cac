"""Pictures with known content, and small files in the vendors' layouts."""

import io
import struct
import uuid
import zlib

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import (
    ExplicitVRLittleEndian,
    JPEGBaseline8Bit,
    VLWholeSlideMicroscopyImageStorage,
    generate_uid,
)

from pathotyper.slides import open_slide

PINK = (200, 120, 160)
BLUE = (40, 60, 180)


def flat(colour, width=64, height=48):
    return np.full((height, width, len(colour)), colour, np.uint8)


def noise(width=96, height=80):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def read_whole(path, mpp=0.5):
    """The first scene's own pixels."""
    with open_slide(path, mpp) as slide:
        scene = slide.scenes[0]
        return scene.read(scene.extent.box_at(mpp), mpp).pixels


def per_cm(x_um, y_um=None):
    return {"resolution": (1e4 / x_um, 1e4 / (y_um or x_um)), "resolutionunit": "CENTIMETER"}


def write_pyramid(path, levels, mpp, **options):
    with tifffile.TiffWriter(path) as tiff:
        for index, level in enumerate(levels):
            tags = per_cm(mpp * levels[0].shape[1] / level.shape[1])
            tiff.write(
                level, tile=(64, 64), subfiletype=int(index > 0), metadata=None, **tags, **options
            )
    return path


def write_mrxs(path, tiles, across=4, down=4, side=64):
    """A one-level MIRAX slide that holds only `tiles`, which maps (column, row) to a picture."""
    folder = path.with_suffix("")
    folder.mkdir()
    Image.fromarray(flat((0, 0, 0))).save(path, "JPEG")
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_VERSION=01.03\nSLIDE_ID=slide\nIMAGENUMBER_X={across}\n"
        f"IMAGENUMBER_Y={down}\nOBJECTIVE_MAGNIFICATION=20\nCameraImageDivisionsPerSide=1\n"
        "[HIERARCHICAL]\nHIER_COUNT=1\nNONHIER_COUNT=1\nINDEXFILE=Index.dat\n"
        "HIER_0_NAME=Slide zoom level\nHIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL\n"
        "NONHIER_0_NAME=Other\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=Other\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL]\nOVERLAP_X=0\nOVERLAP_Y=0\nMICROMETER_PER_PIXEL_X=0.25\n"
        "MICROMETER_PER_PIXEL_Y=0.25\nIMAGE_FORMAT=PNG\nIMAGE_FILL_COLOR_BGR=16777215\n"
        f"DIGITIZER_WIDTH={side}\nDIGITIZER_HEIGHT={side}\nIMAGE_CONCAT_FACTOR=0\n"
    )
    data, records = io.BytesIO(), []
    for (column, row), tile in tiles.items():
        start = data.tell()
        data.write(tile if isinstance(tile, bytes) else imagecodecs.png_encode(tile))
        records += [row * across + column, start, data.tell() - start, 0]
    (folder / "Data0000.dat").write_bytes(data.getvalue())
    # Two roots, the level's record, the list's empty first page, then the page of tiles.
    words = [18, 0, 22, 0, 30, len(tiles), 0, *records]
    (folder / "Index.dat").write_bytes(b"01.02slide" + struct.pack(f"<{len(words)}i", *words))
    return path


def _dicom_header(size, mpp, series, flavour):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID = VLWholeSlideMicroscopyImageStorage
    file.SOPInstanceUID = generate_uid(entropy_srcs=[series, flavour, str(mpp)])
    file.SeriesInstanceUID = series
    file.ImageType = ["ORIGINAL", "PRIMARY", flavour, "NONE"]
    file.DimensionOrganizationType = "TILED_FULL"
    file.TotalPixelMatrixColumns, file.TotalPixelMatrixRows = size
    file.TotalPixelMatrixFocalPlanes = 1
    measures, group = Dataset(), Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    group.PixelMeasuresSequence = [measures]
    file.SharedFunctionalGroupsSequence = [group]
    return file


def write_dicom(path, image, mpp, series="1.2.3", flavour="VOLUME"):
    """One level of a DICOM slide, as a single frame."""
    file = _dicom_header(image.shape[1::-1], mpp, series, flavour)
    file.set_pixel_data(image, "RGB", 8, generate_instance_uid=False)
    file.NumberOfFrames = 1
    path.parent.mkdir(exist_ok=True, parents=True)
    file.save_as(path, enforce_file_format=True)
    return path


def write_tiled_dicom(path, frames, size, tile_px, mpp, syntax=JPEGBaseline8Bit, **fields):
    """One level of a DICOM slide, from compressed frames. `fields` override the header's."""
    file = _dicom_header(size, mpp, "1.2.3", "VOLUME")
    file.file_meta.TransferSyntaxUID = syntax
    file.Rows = file.Columns = tile_px
    file.SamplesPerPixel, file.BitsAllocated, file.NumberOfFrames = 3, 8, len(frames)
    file.PhotometricInterpretation = "YBR_FULL_422" if syntax == JPEGBaseline8Bit else "RGB"
    file.PixelData = encapsulate(frames)
    file.update(fields)
    path.parent.mkdir(exist_ok=True, parents=True)
    file.save_as(path, enforce_file_format=True)
    return path


def write_czi(path, blocks, zstd=False):
    """A CZI at 0.25 µm, from (pixels, left, top, scene, channel). Colour is given as RGB."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    body, entries, start = b"", b"", 32 + 512
    for number, (pixels, left, top, scene, channel) in enumerate(blocks):
        height, width, samples = pixels.shape
        pixel_type = {(1, 1): 0, (3, 1): 3, (3, 2): 4}[samples, pixels.itemsize]
        axes = {b"X": (left, width), b"Y": (top, height), b"C": (channel, 1), b"S": (scene, 1)}
        axes[b"M"] = (number, 1)
        entry = struct.pack("<2siqii6xi", b"DV", pixel_type, start + len(body), 0, 5 * zstd, 5)
        entry += b"".join(struct.pack("<4siifi", a, at, n, 0, n) for a, (at, n) in axes.items())
        data = pixels[..., ::-1].tobytes()
        data = imagecodecs.zstd_encode(data) if zstd else data
        header = (struct.pack("<iiq", 0, 0, len(data)) + entry).ljust(256, b"\0")
        body += segment(b"ZISRAWSUBBLOCK", header + data)
        entries += entry
    right = max(block[1] + block[0].shape[1] for block in blocks) - min(b[1] for b in blocks)
    bottom = max(block[2] + block[0].shape[0] for block in blocks) - min(b[2] for b in blocks)
    channels = "".join(f'<Channel Id="C{c}" Name="C{c}"/>' for c in sorted({b[4] for b in blocks}))
    distances = "".join(f'<Distance Id="{a}"><Value>2.5e-7</Value></Distance>' for a in "XY")
    xml = (
        f"<ImageDocument><Metadata><Information><Image><SizeX>{right}</SizeX><SizeY>{bottom}</SizeY>"
        f"<SizeS>{len({block[3] for block in blocks})}</SizeS>"
        f"<Dimensions><Channels>{channels}</Channels></Dimensions></Image></Information>"
        f"<Scaling><Items>{distances}</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(blocks)) + entries)
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    guid, at = uuid.UUID(int=1).bytes, start + len(body)
    places = at, at + len(directory), 0, at + len(directory) + len(metadata)
    header = struct.pack("<ii8x16s16siqqiq", 1, 0, guid, guid, 0, *places)
    body += directory + metadata + segment(b"ZISRAWATTDIR", bytes(256))
    path.write_bytes(segment(b"ZISRAWFILE", header.ljust(512, b"\0")) + body)
    return path


def write_colour_vsi(path, sample, levels, jpeg=True):
    """The public fluorescence VSI's header, over a colour pyramid with one tile a level."""
    header = bytearray(sample.read_bytes())
    # This field says that an axis of the tiles' addresses is the channel; 9 makes it a phase.
    struct.pack_into("<i", header, 59_084, 9)
    path.write_bytes(header)
    ets = bytearray(next(sample.parent.rglob("*.ets")).read_bytes()[:292])
    height, width = levels[0].shape[:2]
    struct.pack_into("<7i", ets, 72, 2, 3, 4, 2 * jpeg, 90, width, height)
    struct.pack_into("<i", ets, 216, 1)
    table = b""
    for index, level in enumerate(levels):
        tile = np.pad(
            level, ((0, height - len(level)), (0, width - level.shape[1]), (0, 0)), "edge"
        )
        data = imagecodecs.jpeg_encode(tile, 95) if jpeg else tile.tobytes()
        table += struct.pack("<i20xiqi4x", 6, index, len(ets), len(data))
        ets += data
    struct.pack_into("<qi", ets, 32, len(ets), len(levels))
    stack = path.with_name(f"_{path.stem}_") / "stack1"
    stack.mkdir(parents=True)
    (stack / "frame_t.ets").write_bytes(ets + table)
    return path


def write_png_claiming(path, width, height):
    data = bytearray(imagecodecs.png_encode(flat(PINK)))
    struct.pack_into(">II", data, 16, width, height)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    path.write_bytes(data)
    return path
