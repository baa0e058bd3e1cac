import tracemalloc

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pathotyper.geometry import Block, Extent, Grid, PixelSize
from pathotyper.stages.segmentation.scene_map import map_scene
from pathotyper.stages.segmentation.tracing import trace
from tests.support.drawn_tissue import ARTEFACT, FAT, GLASS, INK, MANIFEST, TISSUE, labelled_blocks


def mapped(drawing, region_um=None, lobules_only=False, **options):
    window = shapely.box(0, 0, drawing.shape[1] / 2, drawing.shape[0] / 2)
    blocks = labelled_blocks(drawing, region_um, **options)
    frames = {block: frame for block, (frame, _) in blocks.items()}
    classes = {block: labels.classes for block, (_, labels) in blocks.items()}
    return map_scene(frames, classes.get, region_um or window, MANIFEST, lobules_only)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9), fill=st.nothing()))
def test_traced_polygons_are_valid_and_hold_the_centres_of_the_mask_alone(mask):
    polygons, elements = trace(mask, (40.0, 8.0), 4.0)
    whole = shapely.MultiPolygon(list(polygons))
    y, x = np.indices(mask.shape)
    assert whole.is_valid
    assert np.array_equal(shapely.contains_xy(whole, 42 + 4 * x, 10 + 4 * y), mask)
    assert shapely.contains_xy(polygons, 42 + 4 * elements[:, 1], 10 + 4 * elements[:, 0]).all()


@pytest.mark.parametrize("block_px", [256, 1024])
def test_ring_across_seams_is_one_fragment_of_its_true_area(block_px):
    drawing = cv2.circle(np.zeros((1000, 1000), np.uint8), (500, 500), 400, TISSUE, cv2.FILLED)
    cv2.circle(drawing, (500, 500), 100, GLASS, cv2.FILLED)
    (fragment,) = mapped(drawing, block_px=block_px).fragments
    assert fragment.area == pytest.approx(np.pi * (200**2 - 50**2), rel=0.01)


@pytest.mark.parametrize("shape", [(150, 150), (129, 203)])
def test_small_image_has_its_true_area(shape):
    (fragment,) = mapped(np.full(shape, TISSUE, np.uint8)).fragments
    assert fragment.area == pytest.approx(shape[0] * shape[1] / 4, rel=0.003)


def test_area_within_a_region_is_that_of_the_region():
    region = shapely.Polygon([(11, 13), (190, 31), (77, 181)])
    scene = mapped(np.full((400, 400), TISSUE, np.uint8), region)
    assert scene.by_class["tissue"].area == pytest.approx(region.area, rel=0.001)


def test_fat_cells_are_filled_but_gaps_and_lumens_are_not():
    drawing = np.zeros((800, 1600), np.uint8)
    drawing[:, :1200], drawing[:, 1200:] = FAT, TISSUE
    drawing[80:400, 80:400] = GLASS  # a fat cell 160 µm across
    drawing[640:, :160] = GLASS  # one that the image's corner cuts
    drawing[80:720, 480:1120] = GLASS  # a gap 320 µm across
    drawing[80:240, 1280:1440] = GLASS  # a vessel
    by_class = mapped(drawing).by_class
    assert by_class["fat"].area == pytest.approx(600 * 400 - 320**2, rel=0.003)
    assert by_class["tissue"].area == pytest.approx(200 * 400 - 80**2, rel=0.003)


@pytest.mark.parametrize(
    ("between", "width_px", "fragments"),
    [(GLASS, 16, 1), (GLASS, 80, 2), (ARTEFACT, 1200, 1), (ARTEFACT, 2400, 2)],
)
def test_what_parts_one_fragment_from_another(between, width_px, fragments):
    row = np.repeat([TISSUE, between, TISSUE], [160, width_px, 160]).astype(np.uint8)
    scene = mapped(np.tile(row, (160, 1)))
    assert len(scene.fragments) == fragments
    assert sum(fragment.area for fragment in scene.fragments) == pytest.approx(2 * 80**2, rel=0.003)


def test_unreadable_strip_does_not_split_a_fragment():
    scene = mapped(np.full((160, 480), TISSUE, np.uint8), unreadable=[(160, 0, 320, 160)])
    assert len(scene.fragments) == 1
    assert scene.unreadable.area == pytest.approx(80**2, rel=0.003)


def test_specks_count_as_tissue_but_not_as_pieces():
    drawing = np.zeros((640, 640), np.uint8)
    drawing[:160, :160] = drawing[400:440, 400:440] = TISSUE
    scene = mapped(drawing)
    assert [f.bounds for f in scene.fragments] == [(0, 0, 80, 80)]
    assert scene.by_class["tissue"].area == pytest.approx(80**2 + 20**2, rel=0.003)


def test_lobule_is_fat_but_goblet_cells_and_mucus_are_not():
    drawing = np.zeros((640, 2400), np.uint8)
    drawing[:, :640], drawing[:, 640:1840] = FAT, TISSUE
    drawing[240:400, 1360:1520] = FAT  # the goblet cells of a crypt
    drawing[:, 2080:2160] = FAT  # a strand of mucus
    by_class = mapped(drawing, lobules_only=True).by_class
    assert by_class["fat"].area == pytest.approx(320 * 320, rel=0.003)
    assert by_class["tissue"].area == pytest.approx(600 * 320, rel=0.003)


@pytest.mark.parametrize("region_um", [None, shapely.box(20, 20, 70, 70)])
def test_fat_that_fills_a_small_field_or_region_is_a_lobule(region_um):
    scene = mapped(np.full((160, 160), FAT, np.uint8), region_um, lobules_only=True)
    assert scene.by_class["fat"].area == pytest.approx(50**2 if region_um else 80**2, rel=0.003)


def test_fragments_far_apart_need_no_raster_between_them():
    grid, extent = Grid(0.5, 256, 48), Extent(200_000, 100_000, PixelSize(0.25, 0.25))
    path = [Block(0, step // 2, step) for step in range(380)]  # glass, but for its two ends
    frames = {block: grid.frame(block, extent) for block in path}
    classes = {block: np.full((32, 32), GLASS, np.uint8) for block in path}
    classes[path[0]][:] = classes[path[-1]][:] = FAT
    tracemalloc.start()
    scene = map_scene(frames, classes.get, shapely.box(0, 0, 5e4, 25e3), MANIFEST)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 5e6
    assert [fragment.area for fragment in scene.fragments] == pytest.approx([128**2] * 2, rel=0.003)


def test_only_ink_that_covers_the_specimen_is_lost_area():
    drawing = cv2.circle(np.zeros((1024, 1024), np.uint8), (512, 512), 440, INK, thickness=100)
    drawing[352:672, 352:672] = TISSUE
    drawing[200:800, 480:544] = INK
    found = mapped(drawing)
    assert len(found.fragments) == 1
    assert found.by_class["ink"].area == pytest.approx(160 * (32 + 2 * 4), rel=0.02)
