from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from pathotyper.analysis import (
    Analysis,
    Biopsy,
    BlockPixels,
    NucleusLabels,
    SceneSurvey,
    Settings,
    SlideInput,
    Survey,
    Task,
    Workspace,
)
from pathotyper.analysis.cells import Context, Measures, Nuclei
from pathotyper.core.store import FolderStore
from pathotyper.errors import BundleRejected
from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES
from pathotyper.geometry import Block, Extent, PixelSize
from pathotyper.models.assays import Step, load_assay
from pathotyper.models.bundles import Bundle, Models
from pathotyper.stages.features import stage
from tests.support.patterns import scatter

EXTENT = Extent(1200, 800, PixelSize(0.25, 0.25))
PINK = np.full((400, 600, 3), (230, 150, 200), np.uint8)
OUTLINE_UM = 3 * np.c_[np.cos(np.arange(12) * np.pi / 6), np.sin(np.arange(12) * np.pi / 6)]


def analyse(folder, centres, pixels=PINK, block_px=256, region=None, unreadable=(), **manifest):
    """Both steps on a 300 × 200 µm scene of round nuclei. Rows come back in the given order."""
    analysis = Analysis(
        biopsy=Biopsy(),
        slides=(SlideInput(sha256="0", region_wkb=region and region.wkb),),
        assay=load_assay("synovium"),
        bundle_hashes={},
        settings=Settings(block_px=block_px, all_features=not manifest),
    )
    models = {"cells": Bundle(Path(), SimpleNamespace(**manifest), "0")} if manifest else {}
    workspace = Workspace(analysis, Models(models), FolderStore(folder), ())
    blocks = tuple(Block(0, *place) for place in np.ndindex(analysis.grid.shape(EXTENT)))
    scenes = (SceneSurvey(extent=EXTENT, blocks=blocks),)
    workspace.save(Survey(format="tiff", mpp_source="file", stain="H&E", scenes=scenes), 0)

    outlines = centres[:, None] + OUTLINE_UM + np.random.default_rng(0).normal(0, 0.2, (12, 2))
    padded = np.pad(pixels, [(48, 64), (48, 64), (0, 0)], constant_values=255)
    y, x = (np.indices(padded.shape[:2]) - 47.5) / 2
    cells = np.zeros(padded.shape[:2], np.int32)
    for number, (across, down) in enumerate(centres, 1):
        near = np.s_[
            int(2 * down) + 40 : int(2 * down) + 57, int(2 * across) + 40 : int(2 * across) + 57
        ]
        cells[near][np.hypot(x[near] - across, y[near] - down) < 3] = number

    order = []
    for block in blocks:
        core, box, _ = workspace.frame(0, block)
        window = np.s_[box.top + 48 : box.bottom + 48, box.left + 48 : box.right + 48]
        owned = ((2 * centres >= core[:2]) & (2 * centres < core[2:])).all(axis=1)
        labels = np.r_[0, np.where(owned, np.cumsum(owned), 9000 + np.arange(len(owned)))]
        count, lost = owned.sum(), np.array(unreadable, int).reshape(-1, 4)
        vertices, offsets = outlines[owned].reshape(-1, 2), 12 * np.arange(count + 1)
        for artefact in (
            BlockPixels(("red", "green", "blue"), padded[window], lost),
            NucleusLabels(labels[cells[window]]),
            Nuclei(centres[owned], vertices, offsets, np.zeros((count, 1)), np.zeros(count), "cpu"),
        ):
            workspace.save(artefact, 0, block)
        stage.measure(Task(Step.MEASURE, 0, (block,)), workspace)
        order.extend(np.flatnonzero(owned))
    for block in blocks:
        stage.context(Task(Step.CONTEXT, 0, (block,)), workspace)
    return [
        np.concatenate([workspace.load(kind, 0, b).values for b in blocks])[np.argsort(order)]
        for kind in (Measures, Context)
    ]


def test_block_size_changes_no_feature(tmp_path):
    centres = scatter(shapely.box(0, 0, 300, 200), 8000, seed=0, gap_um=6.5)
    pixels = np.random.default_rng(0).integers(60, 250, PINK.shape, np.uint8)
    small = analyse(tmp_path, centres, pixels, block_px=256)
    large = analyse(tmp_path, centres, pixels, block_px=1024)
    for cut, whole in zip(small, large, strict=True):
        assert cut.dtype == np.float32
        np.testing.assert_allclose(cut, whole, rtol=1e-5, atol=1e-6)


def test_ring_leaves_out_padding_and_unreadable_pixels(tmp_path):
    pixels = PINK.copy()
    pixels[:100, 200:300] = 255
    centres = np.array([[2.0, 2.0], [298.0, 198.0], [96.0, 20.0], [200.0, 100.0]])
    measures, _ = analyse(tmp_path, centres, pixels, unreadable=[(200, 0, 300, 100)])
    assert measures[:, MEASURE_NAMES.index("ring_eosin_sd")].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("count", [0, 1])
def test_scene_with_no_cell_or_one_gives_tables_of_that_length(tmp_path, count):
    measures, context = analyse(tmp_path, np.full((count, 2), 50.0))
    assert (measures.shape, context.shape) == ((count, 41), (count, 752))


def test_neighbour_counts_double_on_the_edge_of_the_users_region(tmp_path):
    centres = np.array([[100.001, 100], [115, 100]])
    _, context = analyse(tmp_path, centres, region=shapely.box(400, 0, 1200, 800))
    assert context[0, CONTEXT_NAMES.index("within26um_count")] == pytest.approx(2, rel=1e-3)


def test_only_the_columns_of_the_model_are_computed(tmp_path):
    centres, names = np.array([[120.0, 100], [160, 100]]), ("within52um_count", "within26um_count")
    _, context = analyse(tmp_path, centres, feature_version=1, context_features=names)
    assert context.tolist() == [[1, 0], [1, 0]]


@pytest.mark.parametrize(
    ("version", "name", "cause"),
    [(2, "within26um_count", "version 2"), (1, "x", "unknown feature, 'x'")],
)
def test_classifier_of_other_features_is_refused(tmp_path, version, name, cause):
    with pytest.raises(BundleRejected, match=cause):
        analyse(tmp_path, np.empty((0, 2)), feature_version=version, context_features=(name,))
