"""Which tissue counts: decisions on fragments, and the region of each slide."""

from collections.abc import Mapping
from typing import Any

import shapely

from pathotyper.analysis import Fragment, TissueMap, Workspace
from pathotyper.analysis.review import Decision
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.analyses import (
    last_decided,
    require_idle,
    require_latest,
    version_basis,
)
from pathotyper.server.biopsies.starting import start_analysis
from pathotyper.server.biopsies.versions import find_version
from pathotyper.server.db.access import Caller
from pathotyper.server.db.audit import note
from pathotyper.server.db.biopsies import BiopsyState, find_biopsy
from pathotyper.server.db.context import Records
from pathotyper.server.db.text import MAX_REASON, clean

Decisions = Mapping[tuple[int, int], Decision]
"""By a fragment's slide and number."""
Regions = Mapping[int, bytes | None]
"""By slide, as WKB in its pixels. None is the whole slide."""


def decide_tissue(
    records: Records,
    caller: Caller,
    biopsy_id: str,
    version: int,
    decisions: Decisions,
    regions: Regions,
    reason: str | None = None,
    latest_version: int | None = None,
) -> BiopsyState:
    """Make a version like the latest, but for these changes. `version` numbers the fragments.

    Decisions rerun the report alone, and a new region reruns its own slide.
    """
    caller.require("reviewer")
    reason = clean("reason", reason, MAX_REASON)
    with records.database.reading() as connection:
        find_version(connection, find_biopsy(connection, caller, biopsy_id), version)
        seen = version_basis(connection, biopsy_id, version).objects(records, biopsy_id)
    _check_slides(seen, decisions, regions)
    decided = {slide: _fragments(seen, slide, decisions) for slide, _ in decisions}
    found = {slide: seen.load(TissueMap, slide).fragments for slide in regions}

    with records.writing() as transaction:
        connection = transaction.connection
        biopsy = find_biopsy(connection, caller, biopsy_id, lock=True)
        require_idle(biopsy)
        require_latest(biopsy, latest_version or version)
        pin, before = last_decided(connection, biopsy_id)
        review = before.review
        for slide, fragments in decided.items():
            review = review.deciding(slide, fragments)
        slides = tuple(
            given.with_region(regions[slide], found[slide]) if slide in regions else given
            for slide, given in enumerate(before.slides)
        )
        like = before.model_copy(update={"slides": slides, "review": review})
        start_analysis(transaction, biopsy, pin, reason or "Tissue reviewed", like)
        facts = {"version": version, "reason": reason} | _as_audited(decisions, regions)
        note(connection, caller.study, caller.actor, "tissue.decided", biopsy_id, **facts)
        return find_biopsy(connection, caller, biopsy_id)


def _check_slides(seen: Workspace, decisions: Decisions, regions: Regions) -> None:
    if not decisions and not regions:
        raise InputRejected("Decide on a fragment, or give a region.")
    slides = seen.analysis.slides
    for slide in {*regions, *(slide for slide, _ in decisions)}:
        if slide not in range(len(slides)):
            raise InputRejected(f"The biopsy has no slide {slide}. Slides are numbered from 0.")
    for slide, region_wkb in regions.items():
        given = slides[slide].model_copy(update={"region_wkb": region_wkb})
        given.check_region([scene.extent for scene in seen.survey(slide).scenes])


def _fragments(
    seen: Workspace, slide: int, decisions: Decisions
) -> list[tuple[Fragment, Decision]]:
    found = {fragment.number: fragment for fragment in seen.load(TissueMap, slide).fragments}
    wanted = {number: decision for (on, number), decision in decisions.items() if on == slide}
    if unknown := wanted.keys() - found.keys():
        raise InputRejected(f"Slide {slide} has no fragment {min(unknown)} in that version.")
    return [(found[number], decision) for number, decision in wanted.items()]


def _as_audited(decisions: Decisions, regions: Regions) -> dict[str, Any]:
    """The trail outlasts the biopsy, so it gets only a region's bounds. The report has the rest."""
    return {
        "fragments": [
            {"slide": slide, "number": number, "decision": decision}
            for (slide, number), decision in decisions.items()
        ],
        "regions": [
            {"slide": slide, "bounds": wkb and shapely.from_wkb(wkb).bounds}
            for slide, wkb in regions.items()
        ],
    }
