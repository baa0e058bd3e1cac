"""A signed or corrected copy of a stored report. No number is computed here."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from pathotyper.analysis import TissueMap, Workspace
from pathotyper.analysis.analysis import Original
from pathotyper.analysis.parts import read_report
from pathotyper.analysis.report import Report
from pathotyper.analysis.stored_outlines import read_annotations
from pathotyper.errors import ObjectDamaged
from pathotyper.stages.reporting.blocks import CellReader
from pathotyper.stages.reporting.census import CELL, SlideContents, cell_records, split_by_fragment
from pathotyper.stages.reporting.exclusion import without_fragments
from pathotyper.stages.reporting.geojson import ReadoutOutline
from pathotyper.stages.reporting.readout import start_readouts


def copy_report(workspace: Workspace, original: Original) -> dict[str, Any]:
    """Return the original's `report.json` with the analysis's version, fields and signature.

    It is changed as plain JSON, so that it keeps its format and gains no default of a later one.
    """
    analysis, stored = workspace.analysis, workspace.store.read(original.keys["report.json"])
    if hashlib.sha256(stored).hexdigest() != original.report_sha256:
        raise ObjectDamaged.naming(f"report.json of version {original.version}")
    content: dict[str, Any] = json.loads(stored)
    report = read_report(content)
    fields = {name: text for name, text in analysis.biopsy if text or name in content["biopsy"]}
    content |= {
        "version": analysis.version,
        "supersedes": analysis.supersedes,
        "biopsy": fields,
    }
    if signature := analysis.review.signature:
        review = content["review"] or {"signature": None, "counts": [], "excluded_fragments": []}
        content["review"] = review | {"signature": signature.model_dump(mode="json")}
        # The original has the ruling already if it is signed, or if the checks gave the same.
        if signature.pathotype and signature.pathotype != content["pathotype"]:
            for readout in start_readouts(workspace):
                content |= readout.overruled(report, signature.pathotype)
    return content


def recall_slides(workspace: Workspace, original: Original, report: Report) -> list[SlideContents]:
    """Return the stored cells and outlines that the report rests on, for its pictures."""
    reader, slides = CellReader(workspace), []
    places = report.review.excluded_fragments if report.review else ()
    left_out = {(place.slide, place.number) for place in places}
    for slide, details in enumerate(report.provenance.slides):
        tissue = workspace.load(TissueMap, slide)
        excluded = [each for each in tissue.fragments if (slide, each.number) in left_out]
        tissue = without_fragments(tissue, excluded)
        cells, fragments, marks = [], [], []
        for scene, stored in enumerate(details.scenes):
            blocks = reader.blocks(slide, scene, tissue.fragments, excluded)
            cells.append(np.concatenate([np.empty(0, CELL), *map(cell_records, blocks)]))
            here = [each for each in tissue.fragments if each.scene == scene]
            fragments += split_by_fragment(cells[-1], here)
            marks.append(list(_marks(workspace, slide, scene, original.keys[stored.geojson])))
        fragments.sort(key=lambda found: found.fragment.number)
        slides.append(SlideContents(workspace.survey(slide), tissue, cells, fragments, marks))
    return slides


def _marks(workspace: Workspace, slide: int, scene: int, key: str) -> Iterator[ReadoutOutline]:
    readouts, pixel_size = start_readouts(workspace), workspace.extent(slide, scene).pixel_size
    for feature in read_annotations(workspace.store, key):
        if name := (properties := feature["properties"]).get("name"):
            outline_px = shapely.geometry.shape(feature["geometry"])
            outline_um = shapely.transform(outline_px, lambda xy: xy * pixel_size)
            kind = properties["classification"]["name"]
            yield from filter(None, (each.recall(outline_um, kind, name) for each in readouts))
