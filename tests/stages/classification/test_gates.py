import numpy as np
import pytest

from pathotyper.analysis import Channel
from pathotyper.stages.classification.gates import set_gate


def gate_of(means, dark=0.0):
    channel = Channel(marker="m", index=0, dark=dark, bright=1.5 * means.max(), colour=None)
    return set_gate(means, channel, None)


@pytest.mark.parametrize("share", [0.005, 0.05, 0.5, 0.95])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-3, 0), (40, 500)])
def test_automatic_gate_parts_two_populations_at_any_share_and_exposure(share, gain, offset):
    rng = np.random.default_rng(0)
    positive = rng.random(4000) < share
    means = offset + gain * rng.lognormal(np.where(positive, np.log(6), 0), 0.3)
    gate = gate_of(means, offset)
    called = means > gate.level
    assert gate.source == "two_populations"
    assert called[positive].mean() > 0.9
    assert called[~positive].mean() < 0.05
    assert (sum(gate.below), sum(gate.above)) == ((~called).sum(), called.sum())


@pytest.mark.parametrize("cells", [1, 5, 50, 50_000])
@pytest.mark.parametrize("spread", [0, 0.1, 0.5])
def test_background_alone_gives_next_to_no_positive_cell(cells, spread):
    means = np.random.default_rng(0).lognormal(0, spread, cells)
    assert (means > gate_of(means).level).mean() < 0.005


def test_specks_on_the_glass_do_not_make_all_the_tissue_positive():
    tissue = np.random.default_rng(0).lognormal(np.log(10), 0.2, 1700)
    gate = gate_of(np.append(tissue, [0.4, 0.7, 1.2]))
    assert gate.source == "one_population"
    assert (tissue > gate.level).mean() < 0.005
