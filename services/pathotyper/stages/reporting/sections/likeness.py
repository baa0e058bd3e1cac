"""Whether two sections look alike, and how one is turned from the other.

The cells differ from section to section, but the outline and the larger pattern of density stay.
Both are sampled on rings about the centroid, where one Fourier transform compares them at every
angle.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Bools, Floats
from pathotyper.stages.reporting.rasters import rasterise, smooth

LEAST_OVERLAP = 0.9
"""Dice's coefficient of the aligned outlines."""
LEAST_UPRIGHT_OVERLAP = 0.85
"""The same for sections that lie the same way up, as most do. Chance has fewer tries at that."""
LEAST_EXPECTED_OVERLAP = 0.8
"""The same for a section that lies where, and how, its neighbour foretold."""
TURN_DRIFT_DEGREES = 20
CHANCE_SD = (2.8, 5.2)
"""How far above chance the aligned densities must agree: for outlines that fit in one way only,
and for discs, which may be turned until they look alike."""
EXPECTED_CHANCE_SD = (0.0, 3.5)
"""The same for a section that lies where it was expected."""
AGREEMENT_NEEDED = (0.3, 0.95)
"""Limits on the concordance that `CHANCE_SD` asks for."""

_AS_GOOD = 0.02
"""Outlines whose overlaps differ by less fit equally well."""
_RINGS, _ANGLES = 24, 192
_SIGMA = 2.0
_STEPS_PER_RADIUS = 26
_RADII = (np.arange(_RINGS) + 0.5) * 2.2 / _RINGS
"""In radii of gyration. A disc reaches 1.4 of them, and a needle core 1.7."""


class Spectra(NamedTuple):
    outline: np.ndarray
    pattern: np.ndarray
    """Each is a spectrum by [harmonic, ring], scaled so that it correlates with itself as 1."""
    variance: float
    """Of the pattern."""
    details: float
    """How many independent patches the pattern holds."""


class Turn(NamedTuple):
    """A turn about the origin, of a section that may first be flipped."""

    flipped: bool
    steps: int
    """Of the `_ANGLES` in a full turn."""

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Turn points that are given as complex numbers."""
        rotation = np.exp(2j * np.pi * self.steps / _ANGLES)
        return np.asarray((np.conj(points) if self.flipped else points) * rotation)


def plain_turns(one: Spectra, others: Sequence[Spectra]) -> Iterator[tuple[int, Turn]]:
    """Yield the index of each other section that is plainly like `one`, and the turn to it."""
    agreement = _agreement(one, others)
    details = (np.array([other.details for other in others]) + one.details) / 2
    least = np.where(_near(Turn(False, 0)), LEAST_UPRIGHT_OVERLAP, LEAST_OVERLAP)
    at_best = np.clip(_needed(details, 0, CHANCE_SD), *AGREEMENT_NEEDED)
    for index in np.flatnonzero(agreement.max(axis=1) >= at_best).tolist():
        overlap = _correlations(one.outline, [others[index].outline])[0]
        needed = _needed(details[index], np.mean(overlap >= LEAST_OVERLAP), CHANCE_SD)
        fits = (overlap >= least) & (agreement[index] >= np.clip(needed, *AGREEMENT_NEEDED))
        if turn := _best(fits, overlap + agreement[index]):
            yield index, turn


def expected_turn(one: Spectra, other: Spectra, expected: Turn) -> Turn | None:
    """Return the turn near `expected` at which two sections are alike, if there is one."""
    agreement, overlap = _agreement(one, [other])[0], _correlations(one.outline, [other.outline])[0]
    details = (one.details + other.details) / 2
    near = _near(expected)
    fitting_share = np.mean(overlap >= overlap[near].max() - _AS_GOOD)
    needed = _needed(details, fitting_share, EXPECTED_CHANCE_SD)
    fits = near & (overlap >= LEAST_EXPECTED_OVERLAP) & (agreement >= needed)
    return _best(fits, overlap + agreement)


def take_spectra(fragment_um: BaseGeometry, centres_um: Floats) -> Spectra:
    step_um = math.sqrt(fragment_um.area / math.pi) / _STEPS_PER_RADIUS
    raster = rasterise(fragment_um, step_um, margin=int(3 * _SIGMA))
    tissue, counts = raster.tissue, raster.total(centres_um)
    moments = cv2.moments(tissue)
    area = moments["m00"]
    gyration = math.sqrt((moments["mu20"] + moments["mu02"]) / area)
    points = gyration * _RADII * np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)[:, None]
    x = (points.real + moments["m10"] / area).astype(np.float32)
    y = (points.imag + moments["m01"] / area).astype(np.float32)

    def spectrum(grid: Floats) -> np.ndarray:
        samples = cv2.remap(grid, x, y, cv2.INTER_LINEAR) * np.sqrt(_RADII)
        unit = samples / max(float(np.linalg.norm(samples)), 1e-9)
        return np.fft.rfft(unit, axis=0).astype(np.complex64)

    # Roots give sparse stroma and dense infiltrate the same noise, and so an equal say.
    mean = float(counts.sum()) / area
    density = np.maximum(mean + smooth(counts - mean * tissue, _SIGMA), 0)
    roots = np.sqrt(density) * tissue
    pattern = roots - tissue * float(roots.sum() / area)
    power = np.abs(np.fft.fft2(pattern)) ** 2 + 1e-12
    patch = power.size * np.sum(power**2) / np.sum(power) ** 2
    variance = float(np.sum(pattern**2)) / area + 1e-12
    return Spectra(spectrum(tissue), spectrum(pattern), variance, float(area / patch))


def _agreement(one: Spectra, others: Sequence[Spectra]) -> Floats:
    """Return the concordance of the patterns, by [other, alignment]."""
    # Roots of counts per element are comparable, since every fragment has as many elements.
    variances = np.array([other.variance for other in others])
    contrast = 2 * np.sqrt(variances * one.variance) / (variances + one.variance)
    correlations = _correlations(one.pattern, [each.pattern for each in others])
    return np.asarray(contrast[:, None] * correlations)


def _needed(details: Floats | float, fitting_share: float, chance_sd: Sequence[float]) -> Floats:
    """Return the concordance beyond chance, by Fisher's z. A few broad hills match others by chance
    more easily than a detailed pattern does, but they also suffer less from deformation."""
    sd = np.interp(math.sqrt(fitting_share), (0, 1), chance_sd)
    return np.asarray(np.tanh(sd / np.sqrt(details)))


def _near(turn: Turn) -> Bools:
    """Return which alignments are within the drift of a turn."""
    flipped, steps = np.divmod(np.arange(2 * _ANGLES), _ANGLES)
    apart = np.abs((steps - turn.steps + _ANGLES // 2) % _ANGLES - _ANGLES // 2)
    return np.asarray((flipped == turn.flipped) & (apart * 360 / _ANGLES <= TURN_DRIFT_DEGREES))


def _best(fits: Bools, likeness: Floats) -> Turn | None:
    flipped, steps = divmod(int(np.where(fits, likeness, -np.inf).argmax()), _ANGLES)
    return Turn(bool(flipped), steps) if fits.any() else None


def _correlations(one: np.ndarray, others: list[np.ndarray]) -> Floats:
    """By [other, alignment]: every angle as it lies, then every angle flipped."""
    products = np.array(others).swapaxes(0, 1) @ np.stack([one.conj(), one], axis=-1)
    return np.fft.irfft(products.transpose(1, 2, 0), _ANGLES).reshape(len(others), -1)
