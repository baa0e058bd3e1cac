import numpy as np
import pytest

from pathotyper.geometry import Box
from pathotyper.models.bundles import Decoding
from pathotyper.stages.nuclei.detection import Maps, find_nuclei

DECODING = Decoding(foreground=0.5, peak=0.3, min_area_um2=2.5)
WHOLE = Box(0, 0, 64, 48)


def ideal_maps(discs):
    """What a perfect network would say of discs given as (x, y, radius)."""
    y, x = np.mgrid[:48, :64] + 0.5
    discs = np.array(discs, dtype=float).reshape(-1, 3, 1, 1)
    reach = np.hypot(x - discs[:, 0], y - discs[:, 1]) / discs[:, 2]
    nearest = discs[:, :, 0, 0][reach.argmin(axis=0)]
    reach = reach.min(axis=0)
    offsets = np.stack([nearest[..., 0] - x, nearest[..., 1] - y])
    activations = np.stack([x[2::4, 2::4] - 0.5, y[2::4, 2::4] - 0.5], axis=-1)
    parts = (reach <= 1, np.exp(-2 * reach**2), offsets, activations)
    return Maps(*(part.astype(np.float32) for part in parts))


def everything(peaks):
    return np.ones(len(peaks), dtype=bool)


def test_touching_nuclei_are_parted_at_the_midline():
    found = find_nuclei(ideal_maps([(20, 24, 7), (32, 24, 7)]), WHOLE, DECODING, 0.5, everything)
    left, right = found.outlines_px.polygons()
    assert left.bounds[2] == right.bounds[0] == 26
    assert left.area == pytest.approx(right.area)


def test_a_second_peak_in_one_nucleus_does_not_split_it():
    maps = ideal_maps([(30, 24, 10)])
    maps.heat[24, 36] = 0.9
    assert len(find_nuclei(maps, WHOLE, DECODING, 0.5, everything).peaks) == 1


def test_a_speck_is_not_a_nucleus():
    found = find_nuclei(ideal_maps([(10.5, 10.5, 1.2)]), WHOLE, DECODING, 0.5, everything)
    assert not found.labels.any()
    assert found.centres_px.shape == (0, 2)
    assert found.activations.shape == (0, 4)


def test_nuclei_that_are_not_chosen_are_labelled_after_the_rest():
    maps = ideal_maps([(10, 10, 5), (40, 30, 5)])
    found = find_nuclei(maps, WHOLE, DECODING, 0.5, lambda peaks: peaks[:, 0] > 30)
    assert found.centres_px == pytest.approx(np.array([[40, 30]]))
    assert (found.labels[30, 40], found.labels[10, 10]) == (1, 2)


def test_activations_are_pooled_from_under_and_around_the_nucleus():
    maps = ideal_maps([(40, 28, 7)])
    found = find_nuclei(maps, Box(16, 8, 64, 48), DECODING, 0.5, everything)
    assert found.centres_px[0] == pytest.approx([24, 20])
    assert found.activations[0] == pytest.approx([40, 28, 40, 28], abs=0.5)
