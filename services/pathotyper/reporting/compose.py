"""From the census of a biopsy's slides to its report."""

import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import numpy as np
import shapely

from pathotyper.arrays import Ints
from pathotyper.readouts.evidence import Evidence
from pathotyper.readouts.verdict import decide
from pathotyper.reporting.appearance import measure_appearance
from pathotyper.reporting.census import SlideCensus
from pathotyper.reporting.geojson import geojson_name
from pathotyper.reporting.schema import (
    AggregateItem,
    Aggregates,
    BundleDetails,
    CellCounts,
    FragmentItem,
    Provenance,
    Report,
    SceneDetails,
    SlideDetails,
)
from pathotyper.workspace import Workspace

LIMITATIONS = (
    "No labelled synovium is public, so the starter models learn from other organs. A guided "
    "count, training on the site’s own labels and calibration each sharpen the plasma check.",
    "No model here can tell synovium from other tissue. The tissue is unconfirmed until a "
    "reviewer confirms or excludes each fragment.",
    "The scheme is the Birmingham/AMP one for H&E, and is not interchangeable with immunostain "
    "pathotypes. For research use; not a medical device.",
)


def compose_report(
    workspace: Workspace, slides: Sequence[SlideCensus], devices: set[str]
) -> Report:
    analysis, models = workspace.analysis, workspace.models
    manifest, settings = models.cells.manifest, analysis.settings
    types = manifest.classes
    evidence = Evidence(tuple(s.evidence(models.tissue.manifest, len(types)) for s in slides))
    verdict = decide(
        evidence, analysis.assay, manifest, settings.criterion, settings.threshold_percent
    )
    items = sorted(_aggregates(slides), key=lambda item: (-item.radial_count, -item.cell_count))
    by_type, searched_mm2 = _by_type(types, evidence.counts), evidence.searched_mm2
    densities = {name: round(n / searched_mm2, 1) for name, n in by_type.items() if searched_mm2}
    details = [_details(workspace, evidence, index, slide) for index, slide in enumerate(slides)]
    return Report(
        plasma=verdict.plasma,
        pathotype=verdict.pathotype,
        model_pathotype=verdict.pathotype,
        reasons=verdict.reasons,
        aggregates=Aggregates(**verdict.rule.model_dump(), items=tuple(items)),
        version=analysis.version,
        supersedes=analysis.supersedes,
        biopsy=analysis.biopsy,
        cells=CellCounts(total=sum(by_type.values()), by_type=by_type, per_mm2=densities or None),
        tissue_area_mm2=round(evidence.tissue_mm2, 6),
        fragments=tuple(_fragments(slides, types)),
        quality=verdict.quality,
        limitations=LIMITATIONS,
        provenance=Provenance(
            mpp=details[0].mpp,
            slides=tuple(details),
            bundles={
                kind: BundleDetails(
                    name=b.manifest.name, version=b.manifest.version, sha256=b.sha256
                )
                for kind, b in models.by_kind.items()
            },
            assay=analysis.assay,
            settings=settings,
            software_version=version("pathotyper"),
            device="+".join(sorted(devices)) or None,
        ),
    )


def _by_type(types: Sequence[str], counts: Ints) -> dict[str, int]:
    return dict(zip(types, counts.tolist(), strict=True))


def _aggregates(slides: Sequence[SlideCensus]) -> Iterator[AggregateItem]:
    for index, slide in enumerate(slides):
        for census in slide.fragments:
            pixel_size = slide.survey.scenes[census.fragment.scene].extent.pixel_size
            for aggregate in census.aggregates:
                x, y = pixel_size.um_to_slide(np.array(aggregate.centre_um)).round(1)
                yield AggregateItem(
                    slide=index,
                    scene=census.fragment.scene,
                    fragment=census.fragment.number,
                    x=x,
                    y=y,
                    radius_um=round(aggregate.radius_um, 1),
                    cell_count=aggregate.cell_count,
                    radial_count=aggregate.radial_count,
                    grade=aggregate.grade,
                )


def _fragments(slides: Sequence[SlideCensus], types: Sequence[str]) -> Iterator[FragmentItem]:
    for index, slide in enumerate(slides):
        for census, piece in zip(slide.fragments, slide.pieces, strict=True):
            fragment, first = census.fragment, slide.fragments[piece].fragment
            yield FragmentItem(
                slide=index,
                scene=fragment.scene,
                number=fragment.number,
                area_mm2=round(fragment.area_mm2, 6),
                cells=len(census.centres_um),
                by_type=_by_type(types, census.counts),
                aggregate_grade=census.grade,
                section_of=None if first is fragment else first.number,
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
