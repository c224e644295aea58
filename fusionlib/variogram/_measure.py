"""Semivariances measured from scattered points or from a grid."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, spatial

from .. import _checks
from .._arrays import Array, blocks, unit_of
from .._result import Result

POINTS_PER_TILE = 160
"""The pairs between two tiles of this size fit in the processor's cache."""


@dataclass(frozen=True, repr=False, eq=False)
class Variogram(Result):
    """Measured semivariances. Where there are no pairs the semivariance is NaN, and a warning says so."""

    lags: Array
    """The mean distance between the pairs of each bin, or the bin's middle if it has none."""
    semivariance: Array
    """Half of their mean squared difference."""
    n_pairs: Array
    """How many pairs there are, each counted once. They share points, so they are not independent."""


def empirical(positions: ArrayLike, readings: ArrayLike, *, bin_edges: ArrayLike) -> Variogram:
    """What is the semivariance of `readings`, measured at scattered `positions`?

    It is half the mean squared difference over the pairs in each bin: those whose straight-line distance is at
    least the bin's left edge and less than its right edge.
    `positions` is (n, axes), or (n,) on a line, and `readings` is (n,), with NaN for a missing one. Memory grows
    with n, and time with the number of pairs within the last edge, so make that no larger than you need.

    >>> empirical([0, 1, 2, 3], [0, 1, 3, 6], bin_edges=[0.5, 1.5, 2.5])
    Variogram
      lags          [1, 2]
      semivariance  [2.333, 8.5]
      n_pairs       [3, 2]
    """
    sites, z = _checks.real("positions", positions), _checks.moderate("readings", readings)
    if sites.ndim not in (1, 2) or z.shape != sites.shape[:1]:
        raise ValueError(f"positions needs a row for each of readings, but the shapes are {sites.shape} and {z.shape}")
    edges = _checks.non_negative("bin_edges", bin_edges)
    if edges.ndim != 1 or len(edges) < 2 or np.any(np.diff(edges) <= 0):
        raise ValueError("bin_edges must be a list of two or more increasing distances")
    seen = ~np.isnan(z)
    _checks.require(seen.sum() >= 2, "readings", "have two or more that are not missing", seen.sum())

    unit = unit_of(np.minimum(edges[-1], np.ptp(sites, axis=0)))
    sites, z, edges = sites.reshape(len(z), -1)[seen] / unit, z[seen], edges / unit
    sums = np.zeros((3, len(edges) + 1))  # the first and last bins catch what is too near or too far
    for distances, differences in _pairs(sites, z, reach=edges[-1]):
        bins = np.searchsorted(edges, distances, side="right")
        for total, weights in zip(sums, [None, distances, differences**2]):
            total += np.bincount(bins, weights, minlength=len(total))
    n_pairs, distance, squares = sums[:, 1:-1]
    lags = np.divide(distance, n_pairs, out=(edges[:-1] + edges[1:]) / 2, where=n_pairs > 0)
    return _variogram(lags * unit, squares, n_pairs)


def _pairs(sites: Array, z: Array, *, reach: float) -> Iterator[tuple[Array, Array]]:
    """Distances and differences, a batch at a time, of every pair within reach and some beyond."""
    tiles = list(_tiles(sites, z))
    low, high = np.array([(tile.min(axis=0), tile.max(axis=0)) for tile, _ in tiles]).swapaxes(0, 1)
    for k, (here, z_here) in enumerate(tiles):
        yield spatial.distance.pdist(here), spatial.distance.pdist(z_here[:, None], "cityblock")
        gaps = np.maximum(low[k + 1 :] - high[k], low[k] - high[k + 1 :]).clip(min=0)
        for other in k + 1 + np.flatnonzero(np.linalg.norm(gaps, axis=1) <= reach * (1 + _checks.ROUNDING)):
            there, z_there = tiles[other]
            yield spatial.distance.cdist(here, there).ravel(), (z_here[:, None] - z_there).ravel()


def _tiles(sites: Array, z: Array) -> Iterator[tuple[Array, Array]]:
    """Compact groups of points with their values, made by halving the widest side again and again."""
    if len(z) <= POINTS_PER_TILE:
        yield sites, z
    else:
        order = np.argsort(sites[:, np.ptp(sites, axis=0).argmax()])
        for half in np.array_split(order, 2):
            yield from _tiles(sites[half], z[half])


def along_axis(grid: ArrayLike, *, axis: int, spacing: float = 1, max_steps: int | None = None) -> Variogram:
    """What is the semivariance of a regular `grid`, between cells 1, 2, ... `max_steps` apart along one `axis`?

    NaN or a masked cell is a hole; a no-data code such as −9999 is not. Lags are in cells unless you give their
    `spacing`. By default they run to the full length of the axis, where few pairs are left.

    All lags come from one set of Fourier transforms. Their rounding error is about 1e-15 of the variance
    along a line, divided by the share of the cells that have a partner at that lag.

    >>> along_axis([[0, 1, 3, 6], [5, np.nan, 5, 5]], axis=1, max_steps=2)
    Variogram
      lags          [1, 2]
      semivariance  [1.75, 5.667]
      n_pairs       [4, 3]
    """
    cells = _checks.moderate("grid", grid)
    n_seen = np.count_nonzero(~np.isnan(cells))
    _checks.require(n_seen >= 2, "grid", "have two or more cells that are not missing", n_seen)
    which = _checks.single_count("axis", axis, least=-cells.ndim)
    _checks.require(which < cells.ndim, "axis", f"be one of the grid's {cells.ndim} axes, counting from 0", which)
    step = _checks.single("spacing", _checks.positive("spacing", spacing))
    length = cells.shape[which]
    _checks.require(length >= 2, "grid", "have two or more cells along the axis", length)
    most = length - 1 if max_steps is None else _checks.single_count("max_steps", max_steps)
    _checks.require(most < length, "max_steps", f"be less than the {length} cells along the axis", most)

    lines = np.moveaxis(cells, which, -1).reshape(-1, length)
    size = fft.next_fast_len(length + most, real=True)  # padding stops the two ends from pairing up
    spectra = sum(_spectra(lines[rows], size) for rows in blocks(len(lines), 8 * size))
    squares, n_pairs = fft.irfft(spectra, size)[:, 1 : most + 1]
    return _variogram(step * np.arange(1, most + 1), squares.clip(min=0), n_pairs.round())


def _spectra(lines: Array, size: int) -> Array:
    """The transforms of the sum of squared differences, and of the number of pairs, at each lag.

    Each term of (a − b)² = a² + b² − 2ab is a correlation of two sequences, so its transform is a product.
    """
    seen = ~np.isnan(lines)
    # Only differences matter. Centring each line keeps their digits, and leaves a constant line exactly 0.
    z = np.where(seen, lines - lines[np.arange(len(lines)), seen.argmax(axis=1), None], 0)
    z -= seen * (z.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None]
    squares, copies = z**2, 1
    if seen.all():  # every line has the same pairs, so one transform serves them all
        squares, seen, copies = squares.sum(axis=0, keepdims=True), seen[:1], len(lines)
    values, squares, present = (fft.rfft(part, size) for part in (z, squares, seen))
    return np.array([2 * (_dot(squares, present) - _dot(values, values)), copies * _dot(present, present)])


def _dot(first: Array, second: Array) -> Array:
    """The real part of first × conjugate(second), summed over the lines."""
    return np.einsum("ij,ij->j", first.view(float), second.view(float)).reshape(-1, 2).sum(axis=1)


def _variogram(lags: Array, squares: Array, n_pairs: Array) -> Variogram:
    empty = n_pairs == 0
    if empty.all():
        raise ValueError("no two readings lie at any of these lags: ask for others, and check their units")
    if empty.any():
        warnings.warn(
            f"{empty.sum()} of the {len(lags)} lags have no pairs, so their semivariance is NaN", stacklevel=3
        )
    return Variogram(lags, squares / np.where(empty, np.nan, 2 * n_pairs), n_pairs.astype(np.int64))
