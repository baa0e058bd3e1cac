"""Choosing how a trained network's maps are decoded, on the validation examples."""

from collections.abc import Callable, Sequence

import numpy as np

from pathotyper.core.arrays import Bytes, Floats
from pathotyper.geometry import STRIDE_PX, Box
from pathotyper.models.bundles import Decoding
from pathotyper.stages.nuclei.detection import Maps, find_nuclei
from pathotyper.stages.nuclei.windows import CONTEXT_PX
from pathotyper.training.metrics.scores import Overlap, intersections, rasterise
from pathotyper.training.nuclei.examples import SHARPNESS, Example, cell_areas_px
from pathotyper.training.nuclei.outlines.drawings import centred_in

_PEAKS = (0.15, 0.22, 0.3, 0.36, 0.42, 0.5, 0.6, 0.7)
_LEVELS = (0.3, 0.4, 0.5, 0.6, 0.7)
_AREA_SHARES = (0.03, 0.07, 0.12, 0.2)
"""Of the median cell."""
_WORTH_CHANGING = 0.005
"""In PQ. A smaller gain on a few images is chance."""


def tune_decoding(
    network: Callable[[Bytes], Sequence[Floats]],
    examples: Sequence[Example],
    start: Decoding,
    mpp: float,
) -> tuple[Decoding, Overlap]:
    """Return the decoding nearest to `start` that is as good as the best, and its score."""
    seen = [(_maps(network, example), example) for example in examples]

    def score(decoding: Decoding) -> Overlap:
        each = [_overlap(maps, example, decoding, mpp) for maps, example in seen]
        return Overlap(*(sum(values) for values in zip(*each, strict=True)))

    median_um2 = float(np.median(cell_areas_px(examples))) * mpp**2
    areas_um2 = tuple(max(round(share * median_um2, 1), 0.1) for share in _AREA_SHARES)
    best = start
    for name, values in (("peak", _PEAKS), ("foreground", _LEVELS), ("min_area_um2", areas_um2)):
        usual = getattr(start, name)
        nearest_first = sorted({usual, *values}, key=lambda value: abs(value - usual))
        trials = [best.model_copy(update={name: value}) for value in nearest_first]
        qualities = np.array([score(trial).panoptic_quality for trial in trials])
        best = trials[int(np.argmax(qualities >= qualities.max() - _WORTH_CHANGING))]
    return best, score(best)


def _maps(network: Callable[[Bytes], Sequence[Floats]], example: Example) -> Maps:
    """With white around the image, as in a block, and without the bulk of the activations."""
    width, height = example.size_px
    margins = [(CONTEXT_PX, CONTEXT_PX + -side % STRIDE_PX) for side in (height, width)]
    maps = Maps(*network(np.pad(example.image, [*margins, (0, 0)], constant_values=255)))
    return maps._replace(activations=maps.activations[..., :1].copy())


def _overlap(maps: Maps, example: Example, decoding: Decoding, mpp: float) -> Overlap:
    part = Box(0, 0, *example.size_px).relative_to(Box(-CONTEXT_PX, -CONTEXT_PX, 0, 0))
    detection = find_nuclei(maps, part, decoding, mpp, lambda peaks: np.ones(len(peaks), bool))
    outlines = detection.outlines_px._replace(vertices=detection.outlines_px.vertices * SHARPNESS)
    found, labelled = rasterise(outlines.polygons(), example.instances.shape), example.instances
    if example.complete is not None:
        complete = example.complete.repeat(SHARPNESS, axis=0).repeat(SHARPNESS, axis=1)
        found, labelled = centred_in(found, complete), centred_in(labelled, complete)
    return intersections(found, labelled).overlap()
