"""Where a scan lies on its glass slide, for annotations that do not count from its corner."""

import tempfile
from pathlib import Path

from pathotyper.geometry import Placement
from pathotyper.slides.archive import is_zip, unpack_slide
from pathotyper.slides.slide import open_slide


def slide_placement(path: Path | str) -> Placement:
    """Return the placement of a slide, or of the one in a zip. Raises `SlideRejected`."""
    with tempfile.TemporaryDirectory() as folder:
        found = unpack_slide(Path(path), Path(folder)) if is_zip(Path(path)) else path
        with open_slide(found, mpp=1) as slide:  # Any size will do, since no pixel is read.
            return slide.scenes[0].placement
