import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage import color, draw

from pathotyper.features import STAIN_NAMES
from pathotyper.slides.stains import EOSIN, HAEMATOXYLIN
from pathotyper.stages.features.rings import find_rings
from pathotyper.stages.features.stain import LEVEL, measure_stains

VECTORS = np.array([HAEMATOXYLIN, EOSIN, np.cross(HAEMATOXYLIN, EOSIN)])


def stained(haematoxylin, eosin):
    density = np.stack([haematoxylin, eosin], axis=-1) @ VECTORS[:2]
    return np.round(255 * 10**-density).astype(np.uint8)


def field(seed, count=9):
    rng = np.random.default_rng(seed)
    labels = np.zeros((64, 80), np.int32)
    for label in range(1, count + 1):
        centre, radii = rng.uniform(0, labels.shape), rng.uniform(3, 9, 2)
        labels[draw.ellipse(*centre, *radii, labels.shape, rng.uniform(0, 3))] = label
    return stained(*0.1 + rng.gamma(4, 0.07, (2, *labels.shape))), labels


def stains(pixels, labels, count):
    return measure_stains(pixels, labels, count, 0.5, np.ones(labels.shape, bool))


@given(st.integers(0, 10_000), st.sampled_from([0.25, 0.46, 0.5]))
def test_ring_holds_the_free_pixels_nearer_to_its_nucleus_than_to_any_other(seed, mpp):
    _, labels = field(seed)
    present = np.unique(labels[labels > 0])
    distances = np.array([ndimage.distance_transform_edt(labels != n) for n in present])
    first, second = np.sort(distances, axis=0)[:2]
    ring = (labels == 0) & (first * mpp <= 3.5) & (first < second)
    assert np.array_equal(find_rings(labels, mpp), ring * present[distances.argmin(axis=0)])


def test_statistics_agree_with_scikit_image_and_scipy():
    pixels, labels = field(3)
    # scikit-image scales optical density by the logarithm of its floor, 1e-6.
    amounts = 6 * color.separate_stains(pixels, np.linalg.inv(VECTORS))
    for label, row in enumerate(stains(pixels, labels, 5), 1):
        found = dict(zip(STAIN_NAMES, row, strict=True))
        for part, owners in {"nucleus": labels, "ring": find_rings(labels, 0.5)}.items():
            for channel, stain in enumerate(["haematoxylin", "eosin"]):
                sample, name = amounts[owners == label, channel], f"{part}_{stain}"
                for key, f in {"mean": np.mean, "sd": np.std, "median": np.median}.items():
                    assert found[f"{name}_{key}"] == pytest.approx(f(sample), abs=LEVEL / 2)
                assert found[f"{name}_min"] == pytest.approx(sample.min(), abs=LEVEL)
                assert found[f"{name}_max"] == pytest.approx(sample.max(), abs=LEVEL)
                assert found[f"{name}_skew"] == pytest.approx(stats.skew(sample), abs=0.02)
                assert found[f"{name}_kurtosis"] == pytest.approx(stats.kurtosis(sample), abs=0.08)


def test_mode_is_the_commonest_amount_and_not_the_middle_one():
    amount = np.r_[np.linspace(0.1, 0.7, 70), np.full(30, 0.9)].reshape(10, 10)
    (row,) = stains(stained(amount, 0 * amount), np.ones((10, 10), int), 1)
    assert row[STAIN_NAMES.index("nucleus_haematoxylin_mode")] == pytest.approx(0.9, abs=0.01)
    assert np.isnan(row[STAIN_NAMES.index("ring_eosin_mean")])


def test_the_most_saturated_colours_are_measured_without_clipping():
    corners = (255 * np.indices((2, 2, 2)).reshape(3, 1, 8).transpose(1, 2, 0)).astype(np.uint8)
    expected = -np.log10(np.maximum(corners[0], 1) / 255) @ np.linalg.inv(VECTORS)
    found = stains(corners, np.arange(1, 9)[None], 8)
    assert found[:, [0, 8]] == pytest.approx(expected[:, :2], abs=LEVEL)


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.flipud])
def test_turning_or_mirroring_changes_nothing(move):
    pixels, labels = field(5)
    np.testing.assert_array_equal(stains(move(pixels), move(labels), 9), stains(pixels, labels, 9))
