"""Saying what the nuclei suggest, when a slide is refused for stating no pixel size."""

from pathlib import Path

import cv2
import numpy as np

from pathotyper.analysis.scale import NuclearScale, doublings
from pathotyper.core.arrays import Floats, Rgb
from pathotyper.errors import NoPixelSize
from pathotyper.geometry import Box
from pathotyper.slides import Scene, SlideFile, open_slide

_MPP, _SIDE_PX, _OVERVIEW_PX = 0.5, 256, 512
_CANDIDATES_MPP = (0.125, 0.25, 0.5, 1.0)
_SQUARES, _FEWEST_NUCLEI = 12, 100
_LEAST_SIDE_PX = 3 * _SIDE_PX


def open_or_suggest(path: Path, mpp: float | None) -> SlideFile:
    """Open an H&E slide, or refuse it with the pixel size that its nuclei suggest."""
    try:
        return open_slide(path, mpp)
    except NoPixelSize as refusal:
        with open_slide(path, _MPP) as slide:
            likely = likely_mpp(slide.scenes[0])
        hint = f" The nuclei suggest roughly {likely:.2g} µm per pixel." if likely else ""
        raise NoPixelSize(f"{refusal}{hint}") from None


def likely_mpp(scene: Scene) -> float | None:
    """Try each usual size on a scene that was opened at `_MPP`, and refine the best."""
    whole = scene.extent.box_at(_MPP)
    if whole.area < _LEAST_SIDE_PX**2:
        return None
    coarse_mpp = _MPP * max(whole.width, whole.height) / _OVERVIEW_PX
    overview = scene.glance(scene.extent.box_at(coarse_mpp), coarse_mpp).pixels
    stained = ((np.ptp(overview, axis=2) > 12) & (overview.max(axis=2) > 100)).astype(np.float32)
    plausible = []
    for mpp in _CANDIDATES_MPP:
        areas_um2, activations = sample_nuclei(_squares(scene, stained, _MPP * _MPP / mpp))
        if len(areas_um2) >= _FEWEST_NUCLEI:
            scale = NuclearScale.of(areas_um2, doublings(activations))
            if scale.is_usual:
                plausible.append((abs(scale.doublings), mpp * 2**scale.doublings))
    return min(plausible)[1] if plausible else None


def sample_nuclei(squares: list[Rgb]) -> tuple[Floats, Floats]:
    """Return the areas and activations of the nuclei that lie clear of the squares' edges."""
    # Only now, since these take seconds to load and a small picture has no need of them.
    from pathotyper.models.bundles import select_models
    from pathotyper.models.bundles.network import load_network
    from pathotyper.stages.nuclei.detection import Maps, find_nuclei

    bundle = select_models({"nuclei": "nuclei"}).nuclei
    areas_px, activations = [], []
    for maps in load_network(bundle, "cpu").each(squares):
        size = np.array(maps[0].shape[::-1])
        found = find_nuclei(
            Maps(*maps),
            Box(0, 0, *size.tolist()),
            bundle.manifest.decoding,
            _MPP,
            choose=lambda peaks: np.all((peaks >= 12) & (peaks < size - 12), axis=1),  # noqa: B023
        )
        areas_px += np.bincount(found.labels.ravel())[1 : len(found.peaks) + 1].tolist()
        activations += list(found.activations)
    return np.array(areas_px) * _MPP**2, np.array(activations)


def _squares(scene: Scene, stained: Floats, read_mpp: float) -> list[Rgb]:
    """Spread over the tissue, and never overlapping."""
    whole = scene.extent.box_at(read_mpp)
    grid = whole.width // _SIDE_PX, whole.height // _SIDE_PX
    if not all(grid):
        return []
    shares = cv2.resize(stained, grid, interpolation=cv2.INTER_AREA)
    places = np.random.default_rng(0).permutation(np.argwhere(shares > shares.max() / 2))
    return [
        scene.read(Box(left, top, left + _SIDE_PX, top + _SIDE_PX), read_mpp).pixels
        for top, left in (places[:_SQUARES] * _SIDE_PX).tolist()
    ]
