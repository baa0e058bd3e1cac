"""What reviewers have decided about a biopsy. A change to it reruns only the `report` step."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, Self

import shapely
from shapely.geometry.base import BaseGeometry

from pathotyper.analysis.artefacts import Fragment
from pathotyper.analysis.counts import Count
from pathotyper.core.schema import Record

Decision = Literal["confirmed", "excluded", "undecided"]
Ruling = Literal["lymphoid", "diffuse", "pauci_immune", "not_evaluable"]
"""A pathotype as a pathologist gives it."""

_KEPT: tuple[Decision, ...] = "confirmed", "excluded"
_LEAST_COVERED = 0.8
"""Of a fragment's area. Another tissue model moves the edges by less; a fragment that has grown
or merged by more holds tissue that nobody has judged."""
_EDGE_UM = 8


class DecidedArea(Record):
    """All of a scene that has one decision. It is an area, and not a list of fragment numbers,
    so that it outlasts them."""

    slide: int
    scene: int
    decision: Decision
    outline_wkb: bytes
    """In micrometres."""

    def covers(self, outline_um: BaseGeometry) -> bool:
        """Return whether the decision holds for a piece of tissue in this scene."""
        judged = outline_um.intersection(shapely.from_wkb(self.outline_wkb))
        return judged.area >= _LEAST_COVERED * outline_um.area


class Signature(Record):
    signed_by: str
    signed_at: datetime
    version: int
    """The one that the reviewer read."""
    pathotype: Ruling | None = None
    """The reviewer's own result, if it overrules that of the checks."""
    reason: str | None = None
    """For overruling."""
    comment: str | None = None
    passed_over: tuple[int, ...] = ()
    """The later versions that the reviewer knew of, and did not sign."""
    later_counts: tuple[int, ...] = ()
    """The guided counts that had got further by then than that version shows."""
    corrected_by: str | None = None
    """The reviewer who last corrected the biopsy's fields since."""


class Review(Record):
    areas: tuple[DecidedArea, ...] = ()
    counts: tuple[Count, ...] = ()
    signature: Signature | None = None

    def decision(self, slide: int, fragment: Fragment) -> Decision:
        for area in self.areas:
            is_here = (area.slide, area.scene) == (slide, fragment.scene)
            if is_here and area.covers(shapely.from_wkb(fragment.outline_wkb)):
                return area.decision
        return "undecided"

    def excluded(self, slide: int, fragments: Iterable[Fragment]) -> list[Fragment]:
        return [each for each in fragments if self.decision(slide, each) == "excluded"]

    def holds_excluded_tissue(self, slide: int, fragment: Fragment) -> bool:
        """Return whether more than an edge of the fragment lies in what was excluded."""
        outline = shapely.from_wkb(fragment.outline_wkb)
        return any(
            (shapely.from_wkb(area.outline_wkb) & outline).buffer(-_EDGE_UM).area
            for area in self.areas
            if (area.slide, area.scene, area.decision) == (slide, fragment.scene, "excluded")
        )

    def deciding(self, slide: int, fragments: Sequence[tuple[Fragment, Decision]]) -> Self:
        """Return the review with these decisions in place of earlier ones on the same tissue."""
        outlines = {(a.slide, a.scene, a.decision): a.outline_wkb for a in self.areas}
        for scene in {fragment.scene for fragment, _ in fragments}:
            here = [(f.outline_wkb, decision) for f, decision in fragments if f.scene == scene]
            judged = _union(outline for outline, _ in here)
            for kind in _KEPT:
                key = slide, scene, kind
                kept = shapely.from_wkb(outlines.pop(key, _union([]).wkb)) - judged
                area = kept | _union(outline for outline, decision in here if decision == kind)
                if area.area:
                    outlines[key] = area.wkb
        areas = tuple(
            DecidedArea(slide=slide, scene=scene, decision=decision, outline_wkb=outline)
            for (slide, scene, decision), outline in sorted(outlines.items())
        )
        return self.model_copy(update={"areas": areas})


def _union(outlines_wkb: Iterable[bytes]) -> BaseGeometry:
    return shapely.union_all([shapely.Polygon(), *map(shapely.from_wkb, outlines_wkb)])
