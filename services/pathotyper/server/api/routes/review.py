"""Deciding which tissue counts, and signing the result."""

import json
from typing import Any, Self

from flask import Response
from pydantic import Field, model_validator

from pathotyper.analysis.review import Decision, Ruling
from pathotyper.annotations import read_region
from pathotyper.core.schema import Record
from pathotyper.server.api.context import app_state, records_and_caller
from pathotyper.server.api.forms import MAX_SLIDES, Grounds, Reason, SeenVersion
from pathotyper.server.api.routes.biopsies import BiopsyStatus
from pathotyper.server.api.routes.reports import VersionPath
from pathotyper.server.api.routes.specification import (
    WITH_BODY,
    BiopsyPath,
    answer,
    guarded,
    problems,
    reference,
)
from pathotyper.server.api.spool import spool_folder
from pathotyper.server.review import signing, tissue

api = guarded("Review", "For reviewers. Each of these makes a new version, so wait for it.")

_STARTED = {202: BiopsyStatus} | problems(403, 404, 409)


class FragmentDecision(Record):
    slide: int = 0
    number: int
    decision: Decision


class SlideRegion(Record):
    slide: int = 0
    region: dict[str, Any] | None
    """GeoJSON, in the slide's pixels: the only part to analyse. Null is the whole slide."""


class TissueDecisions(SeenVersion, Grounds):
    """What is not named stays as it is."""

    version: int = Field(ge=1)
    """The report whose fragment numbers these are."""
    fragments: list[FragmentDecision] = Field(default_factory=list)
    regions: list[SlideRegion] = Field(default_factory=list, max_length=MAX_SLIDES)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        named = [(f.slide, f.number) for f in self.fragments] + [(r.slide,) for r in self.regions]
        if len(set(named)) < len(named):
            raise ValueError("Name each fragment, and each slide's region, once")
        return self


class Signing(SeenVersion):
    comment: Reason | None = None
    """It is printed in the report."""


class Overruling(Signing):
    pathotype: Ruling
    reason: Reason = Field(min_length=1)


@api.post("/biopsies/<id>/tissue-decisions", responses=_STARTED | problems(*WITH_BODY))
def decide_tissue(path: BiopsyPath, body: TissueDecisions) -> Response:
    """Confirm or exclude fragments, and give or clear regions

    Decisions hold for the same tissue in every later version.
    """
    records, caller = records_and_caller()
    decisions = {(f.slide, f.number): f.decision for f in body.fragments}
    regions = {r.slide: None if r.region is None else _read(r.region) for r in body.regions}
    state = tissue.decide_tissue(
        records, caller, path.id, body.version, decisions, regions, body.reason, body.latest_version
    )
    return answer(BiopsyStatus.of(state), 202)


@api.post(
    "/biopsies/<id>/versions/<version>/sign",
    request_body={"content": {"application/json": {"schema": reference("Signing")}}},
    responses=_STARTED | problems(*WITH_BODY),
)
def sign_version(path: VersionPath, body: Signing) -> Response:
    """Sign a version

    The key must name its user. A copy that bears the signature follows, and no re-analysis
    displaces it. To sign an earlier version than the latest, name the latest in the body.
    """
    state = signing.sign_version(*records_and_caller(), path.id, path.version, **dict(body))
    return answer(BiopsyStatus.of(state), 202)


@api.post("/biopsies/<id>/versions/<version>/overrule", responses=_STARTED | problems(*WITH_BODY))
def overrule_version(path: VersionPath, body: Overruling) -> Response:
    """Sign another pathotype than a version's, with a reason

    This also settles an indeterminate result.
    """
    state = signing.overrule_version(*records_and_caller(), path.id, path.version, **dict(body))
    return answer(BiopsyStatus.of(state), 202)


def _read(region: dict[str, Any]) -> bytes:
    with spool_folder(app_state().records.settings) as folder:
        (file := folder / "region.geojson").write_text(json.dumps(region))
        return app_state().upload_decoders.run(read_region, file).wkb
