"""The 793 columns: 41 measures of a cell, and 752 features of its neighbourhoods."""

from typing import NamedTuple

FEATURE_VERSION = 1
"""Raised whenever a column changes its meaning, so that older classifiers are refused."""

RADII_UM = (26, 52)

ANGLE = "feret_angle_deg"
SHAPE_NAMES = (
    "area_um2",
    "perimeter_um",
    "circularity",
    "feret_um",
    "min_feret_um",
    ANGLE,
    "aspect_ratio",
    "roundness",
    "solidity",
)
STAIN_STATISTICS = ("mean", "sd", "skew", "kurtosis", "min", "median", "max", "mode")
STAIN_NAMES = tuple(
    f"{compartment}_{stain}_{statistic}"
    for compartment in ("nucleus", "ring")
    for stain in ("haematoxylin", "eosin")
    for statistic in STAIN_STATISTICS
)
MEASURE_NAMES = SHAPE_NAMES + STAIN_NAMES
MODEL_MEASURE_NAMES = tuple(name for name in MEASURE_NAMES if name != ANGLE)
"""The measures that a classifier may read: none changes when a slide is turned or mirrored."""

SUMMARIES = ("mean", "sd", "skew", "kurtosis", "zscore", "difference", "iqr", "sem", "entropy")
SPACING = ("count", "mean_distance_um", "inverse_distance_sum")
CHAIN = ("chain_length_um", "chain_linearity", "chain_hull_um2")
ARRANGEMENT = (*SPACING, "linearity", *CHAIN)


class ContextColumn(NamedTuple):
    """A summary of the neighbours' `measure` or, where that is None, of their arrangement."""

    radius_um: int
    measure: str | None
    statistic: str

    @property
    def name(self) -> str:
        measure = "relative_angle_deg" if self.measure == ANGLE else self.measure
        return "_".join(filter(None, (f"within{self.radius_um}um", measure, self.statistic)))


CONTEXT_COLUMNS = {
    column.name: column
    for radius_um in RADII_UM
    for column in (
        *(ContextColumn(radius_um, name, each) for name in MEASURE_NAMES for each in SUMMARIES),
        *(ContextColumn(radius_um, None, each) for each in ARRANGEMENT),
    )
}
CONTEXT_NAMES = tuple(CONTEXT_COLUMNS)
