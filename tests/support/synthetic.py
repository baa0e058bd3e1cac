"""A workspace whose artefacts are built from known cells, without running any model."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from pathotyper.analysis import (
    Analysis,
    Biopsy,
    Fragment,
    Overview,
    Preview,
    SceneSurvey,
    Settings,
    SlideInput,
    Survey,
    Task,
    TissueMap,
    TissueRegion,
    Workspace,
)
from pathotyper.analysis.cells import Context, Measures, Nuclei, Types
from pathotyper.core.store import FolderStore
from pathotyper.geometry import Block, Extent, PixelSize
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import Bundle, Models, TissueManifest
from pathotyper.stages.reporting.stage import report
from tests.support.evidence import CLASSES, COMMON, cells_manifest

NUCLEUS_RADIUS_UM = 3.0
TISSUES = TissueManifest(
    **COMMON,
    classes=("glass", "tissue", "fat", "artefact"),
    background="glass",
    excluded=("artefact",),
)


@dataclass
class Scene:
    """Micrometres throughout. `image` covers the scene at 0.5 µm per pixel."""

    fragments: list = field(default_factory=list)
    centres: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    called: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    size: tuple = (600, 500)
    pixel_size: tuple = (0.25, 0.25)
    outlines: list | None = None
    image: Image.Image | None = None


def scatter(box, counts, seed=0):
    """Centres and types of cells spread at random over a box, given the count of each type."""
    rng = np.random.default_rng(seed)
    called = np.repeat([CLASSES.index(name) for name in counts], list(counts.values()))
    return rng.uniform(box[:2], box[2:], (len(called), 2)), called.astype(np.uint8)


def run_report(folder, slides, stain="H&E", biopsy=None, manifest=None, **settings):
    """Report on `slides`, each a list of scenes. Returns report.json, and the folder of outputs."""
    report(Task(Step.REPORT), build_workspace(folder, slides, stain, biopsy, manifest, **settings))
    return json.loads((folder / "report/report.json").read_bytes()), folder / "report"


def build_workspace(folder, slides, stain="H&E", biopsy=None, manifest=None, blocks=(), **settings):
    blocks = blocks or [None] * len(slides)
    manifests = {"tissue": TISSUES, "cells": manifest or cells_manifest()}
    models = Models({kind: Bundle(Path(), m, kind[0] * 64) for kind, m in manifests.items()})
    analysis = Analysis(
        biopsy=biopsy or Biopsy(),
        slides=tuple(SlideInput(sha256=f"{i:064x}", block=b) for i, b in enumerate(blocks)),
        assay=load_assay("synovium"),
        bundle_hashes={kind: bundle.sha256 for kind, bundle in models.by_kind.items()},
        settings=Settings(**settings),
    )
    workspace = Workspace(analysis, models, FolderStore(folder), ())
    for slide, scenes in enumerate(slides):
        _save_slide(workspace, slide, scenes, stain)
    return workspace


def _save_slide(workspace, slide, scenes, stain):
    surveys, overviews = [], []
    for number, scene in enumerate(scenes):
        size_px = np.divide(scene.size, scene.pixel_size).round().astype(int).tolist()
        extent = Extent(*size_px, PixelSize(*scene.pixel_size))
        image = scene.image or Image.new("RGB", extent.box_at(0.5)[2:], "pink")
        grid = np.ndindex(workspace.analysis.grid.shape(extent)) if scene.fragments else ()
        blocks = tuple(Block(number, row, column) for row, column in grid)
        for block in blocks:
            frame = workspace.analysis.grid.frame(block, extent)
            workspace.save(Preview(jpeg=_jpeg(image.crop(frame.padded))), slide, block)
            _save_cells(workspace, slide, block, scene, np.array(frame.core) * frame.mpp)
        surveys.append(SceneSurvey(extent=extent, blocks=blocks))
        overviews.append(_jpeg(image.reduce(8)))
    pieces = [(number, piece) for number, scene in enumerate(scenes) for piece in scene.fragments]
    stain = stain if pieces else "none"
    workspace.save(Survey(format="TIFF", mpp_source="file", stain=stain, scenes=surveys), slide)
    workspace.save(Overview(jpegs=overviews), slide)
    tissue = TissueMap(
        areas_mm2={"tissue": sum(p.area for _, p in pieces) / 1e6}
        | dict.fromkeys(["fat", "artefact", "out_of_focus"], 0),
        unreadable_mm2=0,
        fragments=[
            Fragment(number=i + 1, scene=scene, area_mm2=piece.area / 1e6, outline_wkb=piece.wkb)
            for i, (scene, piece) in enumerate(pieces)
        ],
        regions=[TissueRegion(scene=s, tissue="tissue", outline_wkb=p.wkb) for s, p in pieces],
    )
    workspace.save(tissue, slide)


def _save_cells(workspace, slide, block, scene, core_um):
    own = np.flatnonzero(((scene.centres >= core_um[:2]) & (scene.centres < core_um[2:])).all(1))
    centres, called = scene.centres[own], scene.called[own]
    if scene.outlines is None:
        turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        rings = centres[:, None] + NUCLEUS_RADIUS_UM * np.c_[np.cos(turns), np.sin(turns)]
    else:
        rings = [scene.outlines[index] for index in own]
    nuclei = Nuclei(
        centres_um=centres,
        vertices_um=np.concatenate([np.empty((0, 2)), *rings]),
        offsets=np.cumsum([0, *map(len, rings)]),
        activations=centres.astype(np.float32),
        tissue=np.ones(len(own), np.uint8),
        device="cpu",
    )
    areas = shapely.area(nuclei.outlines_um.polygons())
    probabilities = np.eye(len(CLASSES), dtype=np.float32)[called]
    for table in (
        nuclei,
        Measures(
            ("ring_eosin_mean", "area_um2", "nucleus_haematoxylin_mean"),
            np.c_[np.full(len(own), 0.25), areas, 0.5 + 0.1 * called].astype(np.float32),
        ),
        Context(("neighbours",), np.full((len(own), 1), np.nan, np.float32)),
        Types(probabilities, called),
    ):
        workspace.save(table, slide, block)


def _jpeg(image):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=85)
    return stream.getvalue()
