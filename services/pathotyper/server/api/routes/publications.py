"""A model's published versions, pinning the study to one, and re-analysing with it."""

import io
import zipfile

from flask import Response
from pydantic import Field

from pathotyper.core.schema import Record
from pathotyper.server.api.context import records_and_caller
from pathotyper.server.api.routes.models import REFUSALS, ModelPath
from pathotyper.server.api.routes.reports import PAGE_POLICY
from pathotyper.server.api.routes.specification import (
    WITH_BODY,
    answer,
    attachment,
    download,
    guarded,
    problems,
)
from pathotyper.server.biopsies import reanalysis
from pathotyper.server.biopsies.reanalysis import Outdated
from pathotyper.server.labelling.records import publications
from pathotyper.server.labelling.records.publications import Publication

api = guarded("Publications", "A published model is a bundle, which never changes.")

_VERSION = "/models/<model_id>/versions/<version>"


class PublicationPath(ModelPath):
    version: int = Field(ge=1)


class Publications(Record):
    items: list[Publication]
    """The newest first."""


class PinGrounds(Record):
    reason: str


class AssayQuery(Record):
    assay: str | None = None
    """By default, all."""


class StarterGrounds(PinGrounds):
    assay: str | None = None
    """By default, the study's."""


class StudyReanalysis(AssayQuery):
    reason: str | None = None


class OutdatedBiopsies(Record):
    items: list[Outdated]


@api.get("/models/<model_id>/versions", responses={200: Publications} | REFUSALS)
def list_publications(path: ModelPath) -> Response:
    """List a model's published versions, with their assessments"""
    return answer(
        Publications(items=publications.list_publications(*records_and_caller(), path.model_id))
    )


@api.get(f"{_VERSION}/assessment.html", responses={200: download("text/html")} | REFUSALS)
def get_assessment(path: PublicationPath) -> Response:
    """Get a version's assessment as one self-contained page"""
    files = publications.open_publication(*records_and_caller(), path.model_id, path.version)
    headers = {"Content-Security-Policy": PAGE_POLICY}
    return Response(files.read("assessment.html"), headers=headers, mimetype="text/html")


@api.get(f"{_VERSION}/bundle.zip", responses={200: download("application/zip")} | REFUSALS)
def get_bundle(path: PublicationPath) -> Response:
    """Get a version's bundle

    Unpacked, it is a folder for `analyze --model`.
    """
    files = publications.open_publication(*records_and_caller(), path.model_id, path.version)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(files.keys()):
            archive.writestr(name, files.read(name))
    return attachment(content.getvalue(), "application/zip", f"cells-{path.version}.zip")


@api.post(f"{_VERSION}/pin", responses={204: None} | problems(403, 404, 409, *WITH_BODY))
def pin_publication(path: PublicationPath, body: PinGrounds) -> Response:
    """Pin the study to a version

    For admins of the whole study. Read its `verdict` first. No report changes until its biopsy is
    re-analysed.
    """
    publications.pin_publication(*records_and_caller(), path.model_id, path.version, body.reason)
    return Response(status=204)


@api.post("/study/starter", responses={204: None} | problems(403, 404, 409, *WITH_BODY))
def pin_starter(body: StarterGrounds) -> Response:
    """Pin the study to this release's starter classifier

    For admins of the whole study. An assay that has no starter goes back to untyped cells.
    """
    publications.pin_starter(*records_and_caller(), body.assay, body.reason)
    return Response(status=204)


@api.get("/study/outdated", responses={200: OutdatedBiopsies} | problems(403))
def list_outdated(query: AssayQuery) -> Response:
    """List the biopsies whose latest report was made with an earlier pin"""
    return answer(
        OutdatedBiopsies(items=reanalysis.list_outdated(*records_and_caller(), query.assay))
    )


@api.post("/study/reanalyse", responses={202: OutdatedBiopsies} | problems(403, 409, *WITH_BODY))
def reanalyse_study(body: StudyReanalysis) -> Response:
    """Re-analyse every biopsy whose latest report was made with an earlier pin

    For reviewers. They are put in line at once, and /study/outdated shows how they fare. Only the
    steps that the pin changes run, and a signed version stays current.
    """
    items = reanalysis.reanalyse_outdated(*records_and_caller(), body.assay, body.reason)
    return answer(OutdatedBiopsies(items=items), 202)
