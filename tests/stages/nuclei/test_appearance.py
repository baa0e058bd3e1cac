import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pathotyper.models.bundles import select_models
from pathotyper.models.bundles.network import load_cell_network
from pathotyper.stages.nuclei.appearance import cell_views, describe_appearance

PIXELS = np.random.default_rng(0).integers(0, 256, (160, 176, 3), np.uint8)


@pytest.fixture(scope="module")
def network():
    return load_cell_network(select_models({"nuclei": "nuclei"}).nuclei, "cpu")


@settings(max_examples=25, derandomize=True)
@given(st.integers(48, 127), st.integers(48, 111))
def test_views_of_any_cell_in_the_core_are_a_crop_and_a_reduction(x, y):
    (close, wide), *_ = cell_views(PIXELS, np.array([[x + 0.3, y - 0.3]]), np.array([[x, y]]))
    image = Image.fromarray(PIXELS)
    np.testing.assert_array_equal(close, image.crop((x - 16, y - 16, x + 16, y + 16)))
    np.testing.assert_allclose(wide, image.reduce(3, (x - 47, y - 47, x + 49, y + 49)), atol=1)


def test_a_block_without_cells_has_a_table_of_the_same_width(network):
    one = cell_views(PIXELS, np.array([[80.0, 80.0]]), np.array([[80, 80]]))
    none = cell_views(PIXELS, np.empty((0, 2)), np.empty((0, 2), int))
    assert describe_appearance(network, none).shape == (0, describe_appearance(network, one).size)


def test_a_cell_is_described_alike_whatever_is_in_its_batch(network):
    peaks = np.random.default_rng(1).integers(48, 111, (70, 2))
    views = cell_views(PIXELS, peaks.astype(float), peaks)
    together = describe_appearance(network, views)
    np.testing.assert_allclose(describe_appearance(network, views[-1:]), together[-1:], atol=1e-3)
