"""Slides in any supported format, as sRGB pixels at any resolution."""

from pathotyper.slides.archive import unpack_slide
from pathotyper.slides.files import (
    companion_folder,
    find_slides,
    slide_files,
    slide_identity,
    slide_sha256,
)
from pathotyper.slides.levels import Region
from pathotyper.slides.pixel_size import check_mpp
from pathotyper.slides.placement import slide_placement
from pathotyper.slides.scene import Scene, resample
from pathotyper.slides.slide import SlideFile, open_slide

__all__ = [
    "Region",
    "Scene",
    "SlideFile",
    "check_mpp",
    "companion_folder",
    "find_slides",
    "open_slide",
    "resample",
    "slide_files",
    "slide_identity",
    "slide_placement",
    "slide_sha256",
    "unpack_slide",
]
