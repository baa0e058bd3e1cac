import pytest
import shapely

from pathotyper.analysis import Fragment, TissueMap, TissueRegion
from pathotyper.stages.reporting.exclusion import without_fragments


def strips(*spans):
    return shapely.MultiPolygon([shapely.box(left, 0, right, 1000) for left, right in spans]).wkb


def test_artefact_goes_with_its_fragment_unless_one_that_stays_touches_it():
    kept, excluded = (
        Fragment(number=number, scene=0, area_mm2=1, outline_wkb=strips(span))
        for number, span in ((1, (0, 1000)), (2, (3000, 4000)))
    )
    between, beside, afar = (1000, 3000), (4002, 4502), (6000, 6100)
    regions = (
        TissueRegion(scene=0, tissue="tissue", outline_wkb=strips((0, 1000), (3000, 4000))),
        TissueRegion(scene=0, tissue="fold", outline_wkb=strips(between, beside, afar)),
        TissueRegion(scene=1, tissue="fold", outline_wkb=strips(beside)),
    )
    areas_mm2 = {"tissue": 2, "fold": 3.1}
    whole = TissueMap(
        areas_mm2=areas_mm2, unreadable_mm2=0, fragments=(kept, excluded), regions=regions
    )
    rest = without_fragments(whole, [excluded])
    assert rest.fragments == (kept,)
    assert rest.areas_mm2 == pytest.approx({"tissue": 1, "fold": 2 + 0.1 + 0.5})
