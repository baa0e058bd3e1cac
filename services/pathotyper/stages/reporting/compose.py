"""From the census of a biopsy's slides to its report."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import shapely

from pathotyper.analysis import Fragment, Workspace
from pathotyper.analysis.counts import summarise_counts
from pathotyper.analysis.evidence import Evidence
from pathotyper.analysis.parts import report_form
from pathotyper.analysis.quality import Finding, assess_quality
from pathotyper.analysis.report import (
    BundleDetails,
    CellCounts,
    FragmentItem,
    FragmentPlace,
    Provenance,
    Report,
    ReviewDetails,
    SceneDetails,
    SlideDetails,
)
from pathotyper.analysis.review import Review
from pathotyper.analysis.scale import SIZED_NETWORK_SHA256
from pathotyper.core.arrays import Ints
from pathotyper.stages.reporting.appearance import measure_appearance
from pathotyper.stages.reporting.census import SlideCensus
from pathotyper.stages.reporting.geojson import geojson_name
from pathotyper.stages.reporting.levels import unlike_levels
from pathotyper.stages.reporting.readout import Readout

_SOFTWARE_VERSION = version("pathotyper")
_RESEARCH_USE = "For research use; not a medical device."


def compose_report(
    workspace: Workspace,
    readouts: Sequence[Readout[Any]],
    slides: Sequence[SlideCensus],
    devices: set[str],
) -> Report:
    nuclei = workspace.models.by_kind.get("nuclei")
    is_sized = nuclei is not None and nuclei.manifest.sha256 == SIZED_NETWORK_SHA256
    tests_scale = workspace.analysis.assay.gives_pathotype and is_sized
    evidence = Evidence(
        tuple(
            slide.evidence(workspace.tissues, len(workspace.cell_types), tests_scale, given.block)
            for slide, given in zip(slides, workspace.analysis.slides, strict=True)
        )
    )
    common = _common_report(workspace, slides, evidence, devices, _limits(workspace, readouts))
    fields = dict(common)
    for readout in readouts:
        fields |= readout.fields(common, slides, evidence)
    return report_form(workspace.analysis.assay.readouts)(**fields)


def _limits(workspace: Workspace, readouts: Sequence[Readout[Any]]) -> list[str]:
    assay = workspace.analysis.assay
    limits = [
        f"No {kind} bundle was given. {advice}"
        for kind, advice in assay.training.items()
        if kind not in workspace.models.by_kind
    ]
    limits += [*(line for readout in readouts for line in readout.limitations), *assay.notes]
    return [*limits[:-1], " ".join([*limits[-1:], _RESEARCH_USE])]


def _common_report(
    workspace: Workspace,
    slides: Sequence[SlideCensus],
    evidence: Evidence,
    devices: set[str],
    limitations: Sequence[str],
) -> Report:
    analysis, models, types = workspace.analysis, workspace.models, workspace.cell_types
    quality = assess_quality(evidence, analysis.assay)
    findings = (
        *quality.findings,
        *unlike_levels(analysis.slides, slides, evidence),
        *_lapsed_exclusions(analysis.review, slides),
    )
    quality = quality.model_copy(update={"findings": findings})
    by_type, searched_mm2 = _by_type(types, evidence.counts), evidence.searched_mm2
    densities = {name: round(n / searched_mm2, 1) for name, n in by_type.items() if searched_mm2}
    details = [_details(workspace, evidence, index, slide) for index, slide in enumerate(slides)]
    cells_sha256 = _cells_sha256(slides)
    return Report(
        evaluable=not quality.obstacles,
        reasons=quality.obstacles,
        version=analysis.version,
        supersedes=analysis.supersedes,
        review=_review(analysis.review, slides, cells_sha256),
        biopsy=analysis.biopsy,
        cells=CellCounts(total=sum(by_type.values()), by_type=by_type, per_mm2=densities or None),
        tissue_area_mm2=round(evidence.tissue_mm2, 6),
        fragments=tuple(_fragments(slides, types, analysis.review)),
        quality=quality,
        limitations=tuple(limitations),
        provenance=Provenance(
            mpp=details[0].mpp,
            slides=tuple(details),
            cells_sha256=cells_sha256,
            bundles={
                kind: BundleDetails(
                    name=b.manifest.name, version=b.manifest.version, sha256=b.sha256
                )
                for kind, b in models.by_kind.items()
            },
            assay=analysis.assay,
            settings=analysis.settings,
            steps=workspace.step_versions,
            software_version=_SOFTWARE_VERSION,
            device="+".join(sorted(devices)) or None,
        ),
    )


def _by_type(types: Sequence[str], counts: Ints) -> dict[str, int]:
    return dict(zip(types, counts.tolist(), strict=True))


def _cells_sha256(slides: Sequence[SlideCensus]) -> str:
    digest = hashlib.sha256()
    for cells in (cells for slide in slides for cells in slide.cells):
        digest.update(len(cells).to_bytes(8) + cells["centre_um"].tobytes())
    return digest.hexdigest()


def _review(
    review: Review, slides: Sequence[SlideCensus], cells_sha256: str
) -> ReviewDetails | None:
    if review == Review():
        return None
    excluded = [_place(index, f) for index, slide in enumerate(slides) for f in slide.excluded]
    return ReviewDetails(
        signature=review.signature,
        counts=summarise_counts(review.counts, cells_sha256),
        excluded_fragments=tuple(excluded),
    )


def _lapsed_exclusions(review: Review, slides: Sequence[SlideCensus]) -> Iterator[Finding]:
    for index, slide in enumerate(slides):
        for fragment in slide.tissue.fragments:
            if review.holds_excluded_tissue(index, fragment):
                where = f" of slide {index + 1}" if len(slides) > 1 else ""
                message = (
                    f"Fragment {fragment.number}{where} holds tissue that a reviewer excluded, but "
                    "has grown beyond it, so all of it counts. Confirm it, or exclude it again."
                )
                yield Finding(code="lapsed_exclusion", blocking=False, message=message)


def _place(slide: int, fragment: Fragment) -> FragmentPlace:
    area_mm2 = round(fragment.area_mm2, 6)
    return FragmentPlace(
        slide=slide, scene=fragment.scene, number=fragment.number, area_mm2=area_mm2
    )


def _fragments(
    slides: Sequence[SlideCensus], types: Sequence[str], review: Review
) -> Iterator[FragmentItem]:
    for index, slide in enumerate(slides):
        for census, piece in zip(slide.fragments, slide.pieces, strict=True):
            fragment, first = census.fragment, slide.fragments[piece].fragment
            yield FragmentItem(
                **dict(_place(index, fragment)),
                cells=len(census.centres_um),
                by_type=_by_type(types, np.bincount(census.called, minlength=len(types))),
                section_of=None if first is fragment else first.number,
                confirmed=review.decision(index, fragment) == "confirmed",
            )


def _details(
    workspace: Workspace, evidence: Evidence, index: int, slide: SlideCensus
) -> SlideDetails:
    analysis = workspace.analysis
    given, found, scenes = analysis.slides[index], evidence.slides[index], slide.survey.scenes
    region = None
    if given.region_wkb:
        region = json.loads(shapely.to_geojson(shapely.from_wkb(given.region_wkb)))
    return SlideDetails(
        sha256=given.sha256,
        format=slide.survey.format,
        mpp=scenes[0].extent.pixel_size.mpp,
        mpp_source=slide.survey.mpp_source,
        stain=slide.survey.stain,
        block=given.block,
        region=region,
        scenes=tuple(
            SceneDetails(
                width_px=scene.extent.width_px,
                height_px=scene.extent.height_px,
                pixel_size_um=scene.extent.pixel_size,
                geojson=geojson_name(index, len(analysis.slides), number, len(scenes)),
            )
            for number, scene in enumerate(scenes)
        ),
        blank=index not in evidence.used,
        cells=int(found.counts.sum()),
        tissue_area_mm2=round(found.tissue_mm2, 6),
        areas_mm2={name: round(area, 6) for name, area in slide.tissue.areas_mm2.items()},
        unreadable_area_mm2=round(found.unreadable_mm2, 6),
        appearance=measure_appearance(workspace, index, slide),
    )
