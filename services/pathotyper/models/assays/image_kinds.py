"""How each kind of image is surveyed, read, shown and measured."""

from typing import NamedTuple


class ImageKind(NamedTuple):
    """A kind of image.

    Its functions are given by name, so that a process loads only those that it calls.
    """

    name: str
    expected: str
    """What a slide must be, in words. `{stain}` stands for the assay's."""
    has_markers: bool
    """Whether each channel shows a marker. A panel then names the channels, the nucleus model says
    which it reads, and cells are gated by them. Otherwise the channels are red, green and blue."""
    nuclei_starter: str
    survey: str
    """From a slide to its `Survey` and an overview of each scene."""
    read: str
    """From a box of a scene to the pixels that the models see."""
    show: str
    """From those pixels to a picture in colour."""
    measurer: str
    """From a workspace to the function that gives the `Measures` of a block's cells."""
    dot_radius_um: float
    """A cell is drawn this large on the report's map."""


BRIGHTFIELD = ImageKind(
    name="colour images",
    expected="stained with {stain}",
    has_markers=False,
    nuclei_starter="nuclei",
    survey="pathotyper.stages.tiling.brightfield:survey",
    read="pathotyper.stages.tiling.brightfield:read",
    show="pathotyper.stages.tiling.brightfield:show",
    measurer="pathotyper.stages.features.stage:brightfield_measurer",
    dot_radius_um=3.0,
)
FLUORESCENCE = ImageKind(
    name="fluorescence",
    expected="a fluorescence image",
    has_markers=True,
    nuclei_starter="fluorescence",
    survey="pathotyper.stages.tiling.fluorescence:survey",
    read="pathotyper.stages.tiling.fluorescence:read",
    show="pathotyper.stages.tiling.composite:composite",
    measurer="pathotyper.stages.features.stage:fluorescence_measurer",
    dot_radius_um=1.5,  # so that the markers around a nucleus still show
)
