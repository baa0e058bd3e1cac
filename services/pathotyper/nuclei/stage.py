"""The `detect` task."""

import math

import numpy as np

from pathotyper.arrays import Bytes, Ints
from pathotyper.bundles.network import load_network
from pathotyper.cells import Nuclei
from pathotyper.geometry import STRIDE_PX, Box, Extent
from pathotyper.nuclei.detection import Maps, find_nuclei
from pathotyper.workspace import NO_HOST, BlockPixels, NucleusLabels, Task, TissueLabels, Workspace


def detect(task: Task, workspace: Workspace) -> None:
    slide, block = task.slide, task.block
    frame, bundle = workspace.frame(slide, block), workspace.models.nuclei
    pixels = workspace.load(BlockPixels, slide, block).pixels
    hosts = workspace.load(TissueLabels, slide, block).hosts
    network = load_network(bundle, workspace.analysis.settings.device)

    window = _around_hosts(hosts, frame.core).grown(workspace.analysis.grid.halo_px)
    maps = Maps(*network(pixels[window.slices_in(frame.padded)]))
    extent = workspace.survey(slide).scenes[block.scene].extent
    seen = window.clipped_to(_whole_pixels(extent, frame.mpp))
    corner = np.array(seen[:2])
    found = find_nuclei(
        maps,
        seen.relative_to(window),
        bundle.manifest.decoding,
        frame.mpp,
        choose=lambda peaks: _hosts_at(peaks + corner, hosts, frame.core) != NO_HOST,
    )

    labels = np.zeros(pixels.shape[:2], dtype=np.int32)
    labels[seen.slices_in(frame.padded)] = found.labels
    in_block = corner - frame.padded[:2]
    nuclei = Nuclei(
        centres_um=frame.block_to_um(found.centres_px + in_block),
        vertices_um=frame.block_to_um(found.outlines_px.vertices + in_block),
        offsets=found.outlines_px.offsets,
        activations=found.activations,
        tissue=_hosts_at(found.peaks + corner, hosts, frame.core),
        device=network.device,
    )
    workspace.save(NucleusLabels(labels), slide, block)
    workspace.save(nuclei, slide, block)


def _around_hosts(hosts: Bytes, core: Box) -> Box:
    """The least box on the stride that holds all of a core's tissue: glass is not inferred."""
    rows, columns = (np.flatnonzero((hosts != NO_HOST).any(axis)) for axis in (1, 0))
    if not len(rows):
        return Box(core.left, core.top, core.left, core.top)
    strides = core.width / hosts.shape[1] / STRIDE_PX
    left, top = (math.floor(side[0] * strides) * STRIDE_PX for side in (columns, rows))
    right, bottom = (math.ceil((side[-1] + 1) * strides) * STRIDE_PX for side in (columns, rows))
    return Box(core.left + left, core.top + top, core.left + right, core.top + bottom)


def _whole_pixels(extent: Extent, mpp: float) -> Box:
    """The working pixels that lie wholly in the scene, so that no outline leaves it."""
    return Box(0, 0, int(extent.width_um / mpp + 1e-6), int(extent.height_um / mpp + 1e-6))


def _hosts_at(points: Ints, hosts: Bytes, core: Box) -> Bytes:
    """The host of each working pixel. Outside the core there is none: another block owns those."""
    column, row = ((points - core[:2]) // (core.width // hosts.shape[1])).T
    bordered = np.pad(hosts, 1, constant_values=NO_HOST)
    return np.asarray(bordered[row.clip(-1, len(hosts)) + 1, column.clip(-1, hosts.shape[1]) + 1])
