"""Which fragments of a slide are serial sections of one piece of tissue.

A ribbon repeats each piece, shifted, turned or flipped and slightly deformed. The cells differ
from section to section, but the outline and the larger pattern of density stay. Both are sampled
on rings about the centroid, where one Fourier transform compares them at every angle.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from pathotyper.core.arrays import Floats
from pathotyper.stages.reporting.rasters import rasterise, smooth

SIZE_RATIO = 1.25
"""The most by which two sections differ in area, and in cells per area."""
LEAST_CELLS = 50
"""Fewer cells form no pattern to recognise."""
LEAST_OVERLAP = 0.9
"""Dice's coefficient of the aligned outlines."""
CHANCE_SD = (2.8, 5.2)
"""How far above chance the aligned densities must agree: for outlines that fit in one way only,
and for discs, which may be turned until they look alike."""
AGREEMENT_NEEDED = (0.3, 0.95)
"""Limits on the concordance that this asks for."""

_RINGS, _ANGLES = 24, 192
_SIGMA = 2.0
_STEPS_PER_RADIUS = 26
_RADII = (np.arange(_RINGS) + 0.5) * 2.2 / _RINGS
"""In radii of gyration. A disc reaches 1.4 of them, and a needle core 1.7."""


class _Signature(NamedTuple):
    outline: np.ndarray
    pattern: np.ndarray
    """Each is a spectrum by [harmonic, ring], scaled so that it correlates with itself as 1."""
    variance: float
    """Of the pattern."""
    details: float
    """How many independent patches the pattern holds."""


def group_sections(fragments_um: Sequence[BaseGeometry], centres_um: Sequence[Floats]) -> list[int]:
    """For each fragment, the index of the first one that is a section of the same piece.

    `centres_um` holds the centres of all of each fragment's cells.
    """
    areas = np.array([fragment.area for fragment in fragments_um])
    cells = np.array([len(centres) for centres in centres_um])
    signatures: dict[int, _Signature] = {}
    groups = np.arange(len(areas))
    for later in np.flatnonzero(cells >= LEAST_CELLS).tolist():
        alike = _similar(areas[:later], areas[later]) & _similar(
            cells[:later] * areas[later], cells[later] * areas[:later]
        )
        earlier = np.flatnonzero(alike).tolist()
        if not earlier:
            continue
        for index in {later, *earlier} - signatures.keys():
            signatures[index] = _signature(fragments_um[index], centres_um[index])
        # A piece changes along the ribbon, so a match with any of its sections will do.
        matched = _matches(signatures[later], [signatures[index] for index in earlier])
        joined = np.append(groups[earlier][matched], later)
        groups[np.isin(groups, joined)] = joined.min()
    return [int(group) for group in groups]


def _similar(sizes: Floats, size: Floats) -> np.ndarray:
    return np.asarray((sizes < size * SIZE_RATIO) & (size < sizes * SIZE_RATIO))


def _signature(fragment_um: BaseGeometry, centres_um: Floats) -> _Signature:
    step_um = math.sqrt(fragment_um.area / math.pi) / _STEPS_PER_RADIUS
    tissue, counts, _ = rasterise(fragment_um, centres_um, step_um, margin=int(3 * _SIGMA))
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
    return _Signature(spectrum(tissue), spectrum(pattern), variance, float(area / patch))


def _matches(one: _Signature, others: list[_Signature]) -> np.ndarray:
    # Roots of counts per element are comparable, since every fragment has as many elements.
    variances = np.array([other.variance for other in others])
    contrast = 2 * np.sqrt(variances * one.variance) / (variances + one.variance)
    agreement = contrast[:, None] * _correlations(one.pattern, [each.pattern for each in others])
    details = (np.array([other.details for other in others]) + one.details) / 2
    matched = np.zeros(len(others), bool)
    for index in np.flatnonzero(agreement.max(axis=1) >= _needed(details, 0)):
        fits = _correlations(one.outline, [others[index].outline])[0] >= LEAST_OVERLAP
        matched[index] = np.any(agreement[index, fits] >= _needed(details[index], fits.mean()))
    return matched


def _needed(details: Floats, fitting_share: float) -> Floats:
    """The concordance beyond chance, by Fisher's z. A few broad hills match others by chance more
    easily than a detailed pattern does, but they also suffer less from deformation."""
    chance_sd = np.interp(math.sqrt(fitting_share), (0, 1), CHANCE_SD)
    return np.asarray(np.clip(np.tanh(chance_sd / np.sqrt(details)), *AGREEMENT_NEEDED))


def _correlations(one: np.ndarray, others: list[np.ndarray]) -> Floats:
    """By [other, alignment]: every angle as it lies, then every angle flipped."""
    products = np.array(others).swapaxes(0, 1) @ np.stack([one.conj(), one], axis=-1)
    return np.fft.irfft(products.transpose(1, 2, 0), _ANGLES).reshape(len(others), -1)
