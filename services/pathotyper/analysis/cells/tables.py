"""The tables that each stage adds to a block's cells."""

from dataclasses import dataclass

import numpy as np

from pathotyper.analysis.cells.outlines import Outlines
from pathotyper.core.arrays import Bools, Bytes, Floats, Ints


@dataclass(frozen=True)
class Nuclei:
    """The nuclei that one block owns."""

    centres_um: Floats
    """(n, 2) centroids."""
    vertices_um: Floats
    offsets: Ints
    activations: Floats
    """(n, k) activations of the network, pooled over each nucleus and then around it."""
    tissue: Bytes
    """(n,) indices into the tissue bundle's classes."""
    device: str
    """The processor that ran the network: `cpu` or `cuda`."""

    def __len__(self) -> int:
        return len(self.centres_um)

    @property
    def outlines_um(self) -> Outlines:
        return Outlines(self.vertices_um, self.offsets)

    def only(self, kept: Bools) -> "Nuclei":
        sides = np.diff(self.offsets)
        return Nuclei(
            centres_um=self.centres_um[kept],
            vertices_um=self.vertices_um[kept.repeat(sides)],
            offsets=np.append(0, sides[kept].cumsum()),
            activations=self.activations[kept],
            tissue=self.tissue[kept],
            device=self.device,
        )


@dataclass(frozen=True)
class Centres:
    """A copy of `Nuclei.centres_um`, so that eight neighbours need not each fetch the outlines."""

    xy_um: Floats


@dataclass(frozen=True)
class Measures:
    """Each cell's own shape and stain: `values` is (n, len(names))."""

    names: tuple[str, ...]
    values: Floats

    def column(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]


def marker_column(marker: str) -> str:
    """Return the name of the measure that holds a cell's mean intensity of a marker."""
    return f"mean_{marker}"


@dataclass(frozen=True)
class Context:
    """Features of each cell's neighbourhood: `values` is (n, len(names)), NaN where undefined."""

    names: tuple[str, ...]
    values: Floats


@dataclass(frozen=True)
class Types:
    """Each cell's type."""

    probabilities: Floats
    """(n, k) calibrated probabilities, in the order of the cell bundle's classes."""
    called: Bytes
    """(n,) indices into those classes."""
