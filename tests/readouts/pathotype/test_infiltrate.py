import numpy as np

from pathotyper.readouts.pathotype.criteria import Aggregates, is_diffuse
from pathotyper.readouts.pathotype.infiltrate import infiltrate_score


def test_score_that_calibrate_fits_gives_the_rules_own_call():
    rng = np.random.default_rng(0)
    infiltrate, cells, cutoffs = rng.integers(1, (25, 60, 25), (2000, 3)).T * 100.0
    calls = [
        is_diffuse(
            Aggregates(
                infiltrate_per_mm2=immune,
                cellularity_per_mm2=every,
                infiltrate_cutoff_per_mm2=cutoff,
                infiltrate_cutoff_provisional=False,
                items=(),
            )
        )
        for immune, every, cutoff in zip(infiltrate, cells, cutoffs, strict=True)
    ]
    assert calls == (infiltrate_score(infiltrate, cells) >= cutoffs).tolist()
    assert 500 < sum(calls) < 1500
