"""What some fragments are made of."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from pathotyper.core.arrays import Floats
from pathotyper.geometry import UM2_PER_MM2
from pathotyper.readouts.marrow.form import Makeup, NucleusMeans
from pathotyper.readouts.marrow.tissues import FAT, GREY_TISSUE
from pathotyper.stages.reporting.census import SlideCensus


def describe(areas_mm2: Mapping[str, float], cells: NDArray[np.void]) -> Makeup:
    """Return the make-up of some tissue, from each analysed class's area and `CELL` records."""
    total_mm2, is_grey = sum(areas_mm2.values()), bool(areas_mm2.get(GREY_TISSUE))
    return Makeup(
        area_mm2=round(total_mm2, 6),
        percent={
            name: None if is_grey and name != FAT else round(100 * area / total_mm2, 2)
            for name, area in areas_mm2.items()
            if name != GREY_TISSUE
        },
        nuclei=None if is_grey else len(cells),
        nuclei_per_mm2=None if is_grey else round(len(cells) / total_mm2, 1),
        nucleus=_means(cells) if len(cells) and not is_grey else None,
    )


def fragment_areas_mm2(slide: SlideCensus, classes: Sequence[str]) -> dict[int, Floats]:
    """Return the area of each class, by fragment number.

    No patch of a class lies in two fragments.
    """
    areas: dict[int, Floats] = {
        each.fragment.number: np.zeros(len(classes)) for each in slide.fragments
    }
    for region in slide.tissue.regions:
        if region.tissue not in classes:
            continue
        patches = shapely.get_parts(shapely.from_wkb(region.outline_wkb))
        inside = shapely.STRtree(shapely.point_on_surface(patches))
        for each in slide.fragments:
            if each.fragment.scene == region.scene:
                own_um2 = shapely.area(patches[inside.query(each.outline_um, "intersects")]).sum()
                areas[each.fragment.number][classes.index(region.tissue)] = own_um2 / UM2_PER_MM2
    return areas


def _means(cells: NDArray[np.void]) -> NucleusMeans:
    measures = {
        "area_um2": cells["area_um2"],
        "perimeter_um": cells["perimeter_um"],
        "circularity": 4 * np.pi * cells["area_um2"] / cells["perimeter_um"] ** 2,
        "haematoxylin": cells["haematoxylin"],
        "ring_eosin": cells["eosin"],
    }
    return NucleusMeans(
        **{name: round(float(np.nanmean(v, dtype=float)), 3) for name, v in measures.items()}
    )
