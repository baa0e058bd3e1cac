"""OME-Zarr from version 0.4 on: one image, or the series that bioformats2raw writes."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, PixelSize
from pathotyper.slides.colours import Colours, Samples, colour_order
from pathotyper.slides.formats import Format
from pathotyper.slides.pixel_size import stated_size
from pathotyper.slides.scan import MAX_CHANNELS, Channels, Scan, StoredLevel, check_piece

_CODECS = {
    "blosc",
    "zstd",
    "zlib",
    "gzip",
    "lz4",
    "bytes",
    "transpose",
    "crc32c",
    "sharding_indexed",
}
"""The library has others, of which `pickle` could run whatever a file holds."""


def read_scans(file: Path, kind: Format, resources: ExitStack) -> tuple[str, list[Scan]]:
    root = zarr.open_group(file.parent, mode="r", use_consolidated=False)
    series = takewhile(root.__contains__, map(str, count()))
    groups = [root] if "multiscales" in _header(root) else [root[name] for name in series]
    if not (images := [group for group in groups if "multiscales" in _header(group)]):
        raise SlideRejected("The Zarr folder holds no OME image, or holds a plate of wells.")
    return kind, [_scan(image) for image in images]


def _header(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _scan(group: Any) -> Scan:
    pyramid = _header(group)["multiscales"][0]
    if not isinstance(pyramid.get("axes", [None])[0], dict):
        raise SlideRejected("OME-Zarr before version 0.4 is not supported. Convert the scan again.")
    axes = [axis["name"].lower() for axis in pyramid["axes"]]
    arrays = [(group[one["path"]], _pixel_size(pyramid, one)) for one in pyramid["datasets"]]
    full, stated = arrays[0]
    lengths = dict(zip(axes, full.shape, strict=True))
    channel_count, depth = lengths.get("c", 1), lengths.get("z", 1)
    labels = [
        str(c.get("label") or "") for c in _header(group).get("omero", {}).get("channels", ())
    ]
    names = tuple(labels) if len(labels) == channel_count else ("",) * channel_count
    rgb = colour_order(names, full.dtype) if channel_count == 3 else None
    is_rgb = rgb is not None

    def levels(planes: Sequence[int], channels: Sequence[int]) -> list[StoredLevel]:
        return [_level(array, size, axes, planes, channels, is_rgb) for array, size in arrays]

    return Scan(
        levels([depth // 2], rgb or range(min(channel_count, MAX_CHANNELS))),
        Colours("RGB" if is_rgb else "channels" if channel_count > 1 else "grey"),
        stated,
        name=str(pyramid.get("name") or ""),
        channels=Channels(names, full.dtype, partial(levels, range(depth))),
    )


def _pixel_size(pyramid: Mapping[str, Any], dataset: Mapping[str, Any]) -> PixelSize | None:
    steps = [s for each in (dataset, pyramid) for s in each.get("coordinateTransformations", ())]
    scale = np.prod([step["scale"] for step in steps if step["type"] == "scale"], axis=0)
    sizes = {
        axis["name"].lower(): (size, axis.get("unit", ""))
        for axis, size in zip(pyramid["axes"], scale, strict=True)
    }
    (x, x_unit), (y, y_unit) = sizes["x"], sizes["y"]
    return stated_size(x, y, x_unit, y_unit)


def _level(
    array: Any,
    size: PixelSize | None,
    axes: list[str],
    planes: Sequence[int],
    channels: Sequence[int],
    is_rgb: bool,
) -> StoredLevel:
    _check_codecs(array.metadata.to_dict())
    shape, chunk = (dict(zip(axes, sides, strict=True)) for sides in (array.shape, array.chunks))
    deep_bytes = int(np.prod(array.chunks)) // (chunk["x"] * chunk["y"]) * array.dtype.itemsize
    check_piece(chunk["x"], chunk["y"], deep_bytes)
    kept = [axis for axis in axes if axis in ("y", "x", "c")]

    def read(plane: int, tile: Box) -> Samples:
        rows, columns = slice(tile.top, tile.bottom), slice(tile.left, tile.right)
        wanted = {"y": rows, "x": columns, "c": list(channels), "z": plane}
        samples = array.oindex[tuple(wanted.get(axis, 0) for axis in axes)]
        return np.atleast_3d(samples.transpose([kept.index(a) for a in "yxc" if a in kept]))

    def decode(tile: Box) -> Samples | None:
        samples: Samples = reduce(np.maximum, (read(plane, tile) for plane in planes))
        # A chunk in which nothing was scanned is left out, and reads as black.
        return None if is_rgb and not samples.any() else samples

    mpp = size.mpp if size else None
    return StoredLevel(shape["x"], shape["y"], chunk["x"], chunk["y"], decode, mpp)


def _check_codecs(metadata: Mapping[str, Any]) -> None:
    listed = json.dumps([metadata.get(key) for key in ("compressor", "filters", "codecs")])
    if not _CODECS.issuperset(re.findall(r'"(?:id|name)": "([^"]*)"', listed)):
        raise SlideRejected("The OME-Zarr's compression is not supported. Save it with Blosc.")
