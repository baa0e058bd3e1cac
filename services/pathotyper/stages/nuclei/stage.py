"""The `detect` task."""

from collections.abc import Sequence

import numpy as np

from pathotyper.analysis import (
    NO_HOST,
    BlockPixels,
    Channel,
    NucleusLabels,
    Task,
    TissueLabels,
    Workspace,
)
from pathotyper.analysis.cells import Nuclei
from pathotyper.core.arrays import Bools, Bytes, Floats, Ints
from pathotyper.geometry import STRIDE_PX, Box, Extent
from pathotyper.models.bundles.channels import marker_positions, normalise_channels
from pathotyper.models.bundles.network import load_cell_network, load_network
from pathotyper.stages.nuclei.appearance import cell_views, describe_appearance
from pathotyper.stages.nuclei.detection import find_nuclei
from pathotyper.stages.nuclei.hovernet import infer_hovernet
from pathotyper.stages.nuclei.windows import at_tile_size, cover, infer, tile


def detect(task: Task, workspace: Workspace) -> None:
    slide, block = task.slide, task.block
    frame, bundle = workspace.frame(slide, block), workspace.models.nuclei
    pixels = workspace.load(BlockPixels, slide, block).pixels
    if bundle.manifest.channels:
        pixels = normalised(pixels, workspace.survey(slide).channels, bundle.manifest.channels)
    hosts = workspace.load(TissueLabels, slide, block).hosts
    network = load_network(bundle, workspace.nucleus_device)

    on_gpu = network.device == "cuda"
    boxes = (tile if on_gpu else cover)(_wanted(hosts, frame.core), frame.core[:2])
    if bundle.manifest.hovernet:
        maps, window = infer_hovernet(network.each, pixels, frame.padded, boxes, bundle.manifest)
    else:
        run = at_tile_size(network.each) if on_gpu else network.each
        maps, window = infer(run, pixels, frame.padded, boxes)
    extent = workspace.survey(slide).scenes[block.scene].extent
    seen = window.clipped_to(_whole_pixels(extent, frame.mpp))
    corner = np.array(seen[:2])
    decoding = bundle.manifest.decoding
    least_um2 = max(decoding.min_area_um2, workspace.analysis.assay.min_nucleus_um2)
    found = find_nuclei(
        maps,
        seen.relative_to(window),
        decoding.model_copy(update={"min_area_um2": least_um2}),
        frame.mpp,
        choose=lambda peaks: _hosts_at(peaks + corner, hosts, frame.core) != NO_HOST,
    )

    labels = np.zeros(pixels.shape[:2], dtype=np.min_scalar_type(found.labels.max(initial=0)))
    labels[seen.slices_in(frame.padded)] = found.labels
    in_block = corner - frame.padded[:2]
    activations = found.activations
    if cell_network := load_cell_network(bundle, workspace.device):
        views = cell_views(pixels, found.centres_px + in_block, found.peaks + in_block)
        activations = np.hstack([activations, describe_appearance(cell_network, views)])
    nuclei = Nuclei(
        centres_um=frame.block_to_um(found.centres_px + in_block),
        vertices_um=frame.block_to_um(found.outlines_px.vertices + in_block),
        offsets=found.outlines_px.offsets,
        activations=activations,
        tissue=_hosts_at(found.peaks + corner, hosts, frame.core),
        device=network.device,
    )
    workspace.save(NucleusLabels(labels), slide, block)
    workspace.save(nuclei, slide, block)


def normalised(planes: Floats | Ints, channels: Sequence[Channel], wanted: Sequence[str]) -> Bytes:
    """Return the `wanted` markers of a slide's `channels`, as a network reads them."""
    positions = marker_positions([channel.marker for channel in channels], wanted)
    ranges = np.array([(channel.dark, channel.bright) for channel in channels])
    return normalise_channels(planes[..., positions], ranges[positions])


def _wanted(hosts: Bytes, core: Box) -> Bools:
    """Where to run the network. Even a block of glass gets a square, to give its table's shape."""
    rows, columns = core.height // STRIDE_PX, core.width // STRIDE_PX
    wanted = (hosts != NO_HOST).reshape(rows, len(hosts) // rows, columns, -1).any(axis=(1, 3))
    wanted[0, 0] |= not wanted.any()
    return np.asarray(wanted)


def _whole_pixels(extent: Extent, mpp: float) -> Box:
    """The working pixels that lie wholly in the scene, so that no outline leaves it."""
    return Box(0, 0, int(extent.width_um / mpp + 1e-6), int(extent.height_um / mpp + 1e-6))


def _hosts_at(points: Ints, hosts: Bytes, core: Box) -> Bytes:
    """The host of each working pixel. Outside the core there is none: another block owns those."""
    column, row = ((points - core[:2]) // (core.width // hosts.shape[1])).T
    bordered = np.pad(hosts, 1, constant_values=NO_HOST)
    return np.asarray(bordered[row.clip(-1, len(hosts)) + 1, column.clip(-1, hosts.shape[1]) + 1])
