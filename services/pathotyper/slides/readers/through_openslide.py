"""NDPI, MRXS and other vendors' layouts, through OpenSlide."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import openslide

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, Placement
from pathotyper.slides.colours import Colours, Samples
from pathotyper.slides.formats import Format
from pathotyper.slides.pixel_size import stated_size
from pathotyper.slides.reductions import downsamples
from pathotyper.slides.scan import Scan, StoredLevel

_TILE_PX = 512


class _Handle:
    """After one failed read, OpenSlide fails every call on that handle, so it is replaced."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.slide = openslide.OpenSlide(file)

    def decode(self, level: int, corner: tuple[float, float], tile: Box) -> Samples:
        """Return a tile of the part of a level that starts at `corner`, in its pixels."""
        # OpenSlide takes level-0 coordinates, and divides them by its own estimate of the scale.
        scale = self.slide.level_downsamples[level]
        location = round((corner[0] + tile.left) * scale), round((corner[1] + tile.top) * scale)
        try:
            return np.asarray(self.slide.read_region(location, level, (tile.width, tile.height)))
        except openslide.OpenSlideError:
            self.close()
            self.slide = openslide.OpenSlide(self._file)
            raise

    def close(self) -> None:
        self.slide.close()


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    return kind, [read_scan(_mirax_file(file, resources), resources)]


def read_scan(file: Path, resources: ExitStack, *, fluorescent: bool = False) -> Scan:
    """Read the scanned part of the slide.

    Coordinates count from its corner, as they do in QuPath.
    """
    handle = _Handle(file)
    resources.callback(handle.close)
    slide, properties = handle.slide, dict(handle.slide.properties)
    whole = {"x": 0, "y": 0, "width": slide.dimensions[0], "height": slide.dimensions[1]}
    left, top, width, height = (
        int(properties.get(f"openslide.bounds-{name}", default)) for name, default in whole.items()
    )
    levels = []
    for index, size in enumerate(slide.level_dimensions):
        across, down = downsamples(slide.dimensions, size)
        level_px = max(1, int(width / across)), max(1, int(height / down))
        decode = partial(handle.decode, index, (left / across, top / down))
        levels.append(StoredLevel(*level_px, _TILE_PX, _TILE_PX, decode))
    profile = slide.color_profile
    stated = stated_size(properties.get("openslide.mpp-x"), properties.get("openslide.mpp-y"))
    x_nm, y_nm = (properties.get(f"hamamatsu.{axis}OffsetFromSlideCentre") for axis in "XY")
    centre_px = None
    if stated and x_nm and y_nm:  # They lead from the centre of the glass to that of the scan.
        x_px, y_px = float(x_nm) / 1000 / stated.x_um, float(y_nm) / 1000 / stated.y_um
        centre_px = width / 2 - x_px, height / 2 - y_px
    return Scan(
        levels,
        Colours(alpha="straight", icc_profile=profile.tobytes() if profile else None),
        stated,
        fluorescent or "FLUORESCENCE" in properties.get("mirax.GENERAL.SLIDE_TYPE", ""),
        placement=Placement((left, top), centre_px, stated),
    )


def _mirax_file(file: Path, resources: ExitStack) -> Path:
    folder = file.with_suffix("")
    if not folder.is_dir():
        raise SlideRejected("An MRXS file needs its folder of the same name beside it.")
    if file.suffix == ".mrxs":
        return file
    # OpenSlide knows the format only by its suffix, in lower case.
    links = Path(resources.enter_context(tempfile.TemporaryDirectory()))
    (links / "slide").symlink_to(folder.resolve(), target_is_directory=True)
    (links / "slide.mrxs").symlink_to(file.resolve())
    return links / "slide.mrxs"
