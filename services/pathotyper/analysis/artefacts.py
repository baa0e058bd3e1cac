"""What the stages store about slides and blocks. The tables of cells are in `cells/`."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from pathotyper.core.arrays import Bytes, Floats, Ints
from pathotyper.core.schema import Record
from pathotyper.geometry import Block, Extent, Placement
from pathotyper.models.assays import Stain


class SceneSurvey(Record):
    extent: Extent
    blocks: tuple[Block, ...]
    """The blocks that may hold tissue, in reading order. The rest are never read."""
    placement: Placement | None = None
    lamp_gain: float = 1
    """The factor by which the blocks' pixels are brightened."""


class Channel(Record):
    """Where one marker lies in a fluorescence slide, and how it is shown."""

    marker: str
    index: int
    dark: float
    bright: float
    colour: str | None
    """In the composite, which holds only the first few."""


class Survey(Record):
    """A first look at one slide."""

    format: str
    mpp_source: Literal["file", "user"]
    stain: Stain
    scenes: tuple[SceneSurvey, ...]
    channels: tuple[Channel, ...] = ()
    """Of a fluorescence assay, the nuclear one first."""

    @property
    def blocks(self) -> list[Block]:
        return [block for scene in self.scenes for block in scene.blocks]


class Overview(Record):
    """A small JPEG of each whole scene of a slide."""

    jpegs: tuple[bytes, ...]


@dataclass(frozen=True)
class BlockPixels:
    """A block with its halo, at the working resolution."""

    channels: tuple[str, ...]
    pixels: NDArray[Any]
    """Covers the frame's `padded` box: sRGB, or fluorescence as the file stores it. It is blank
    (white, or 0) beyond the scene, and where it is unreadable."""
    unreadable: Ints
    """(n, 4) boxes in working pixels, as left, top, right, bottom, that could not be decoded."""


class Preview(Record):
    """A JPEG of a block's `padded` box. It outlasts the pixels, for the report's close-ups."""

    jpeg: bytes


OUTSIDE = 254
"""In place of a tissue class: beyond the scene, or beyond the region to analyse."""
UNREADABLE = 255
"""In place of a tissue class: the pixels could not be decoded."""
NO_HOST = 255


@dataclass(frozen=True)
class TissueLabels:
    """A block's core as tissue classes. Each element covers a square of working pixels whose side
    divides `geometry.STRIDE_PX`."""

    classes: Bytes
    """Indices into the tissue bundle's classes, or `OUTSIDE` or `UNREADABLE`."""
    hosts: Bytes
    """The class that a nucleus centred here belongs to, or `NO_HOST` where it is not counted.
    It reaches a little way into the glass, so that a fragment keeps its surface cells."""


class Fragment(Record):
    """One connected piece of the specimen."""

    number: int
    """From 1 within the slide."""
    scene: int
    area_mm2: float
    """Of the classes that are analysed."""
    outline_wkb: bytes
    """A valid polygon or multipolygon of that area, in micrometres."""


class TissueRegion(Record):
    scene: int
    tissue: str
    outline_wkb: bytes
    """A valid polygon or multipolygon, in micrometres."""


class TissueMap(Record):
    """A slide's blocks, joined."""

    areas_mm2: dict[str, float]
    """By class, for every class but the background."""
    unreadable_mm2: float
    fragments: tuple[Fragment, ...]
    regions: tuple[TissueRegion, ...]


@dataclass(frozen=True)
class NucleusLabels:
    """Which nucleus covers each of a block's pixels."""

    labels: Ints
    """Over the `padded` box: 0 for none, i + 1 for row i of the block's `Nuclei`, and greater
    numbers for nuclei that the block sees but does not own."""


GateSource = Literal["panel", "batch", "two_populations", "one_population"]
"""The last two are automatic, and say what the slide's cells looked like."""


class MarkerGate(Record):
    level: float
    """A cell whose mean intensity is above this has the marker."""
    source: GateSource
    below: tuple[int, ...]
    above: tuple[int, ...]
    """A histogram of the cells on each side, in equal steps of a logarithmic scale."""


class MarkerGates(Record):
    """One slide's gate for each marker. A slide without cells has none."""

    by_marker: dict[str, MarkerGate]


@dataclass(frozen=True)
class TileEmbeddings:
    """The tiles that are centred in a block's core, less the blank ones."""

    boxes: Ints
    """(n, 4) in working pixels, as left, top, right, bottom."""
    vectors: Floats
