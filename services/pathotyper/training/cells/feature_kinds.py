"""What the features measure, in a pathologist's words."""

from collections import defaultdict
from collections.abc import Mapping

from pathotyper.analysis.cells import marker_column
from pathotyper.features import CONTEXT_COLUMNS

_MEASURES = {
    ("area", "perimeter", "feret_um", "min_feret"): "size of the nucleus",
    ("circularity", "aspect_ratio", "roundness", "solidity"): "shape of the nucleus",
    ("feret_angle",): "direction of the nucleus",
    ("nucleus_haematoxylin",): "haematoxylin in the nucleus",
    ("nucleus_eosin",): "eosin in the nucleus",
    ("ring_haematoxylin",): "haematoxylin in the cytoplasm",
    ("ring_eosin",): "eosin in the cytoplasm",
    ("activation",): "the cell's look, as the network sees it",
}


def shares_by_kind(importance: Mapping[str, float]) -> dict[str, float]:
    """Add up the shares of the features that measure one thing, the largest first.

    >>> shares_by_kind({"area_um2": 1, "within26um_solidity_sd": 2, "feret_um": 2, "mean_CD3": 1})
    {'Size of the nucleus': 3.0, 'Neighbours: shape of the nucleus': 2.0, 'Brightness of CD3': 1.0}
    """
    shares: dict[str, float] = defaultdict(float)
    for name, share in importance.items():
        kind = _kind(name)
        shares[kind[0].upper() + kind[1:]] += share
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def _kind(name: str) -> str:
    if column := CONTEXT_COLUMNS.get(name):
        return f"neighbours: {_kind(column.measure) if column.measure else 'arrangement'}"
    marker = f"brightness of {name.removeprefix(marker_column(''))}"
    return next((kind for starts, kind in _MEASURES.items() if name.startswith(starts)), marker)
