"""The estimates, with their intervals and their refusals."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _resampling
from .._arrays import Array
from .._result import Result
from . import _solve
from ._inputs import Pairs, Summary, reachable, reaches_odd_cycle, summary_of, uncorrelated

STRETCHES_PER_BLOCK = 2.5
"""A block counts in full only if it holds this many independent stretches of error. Simulations set the figure."""


class NegativeVarianceWarning(UserWarning):
    """An estimated variance is below zero: there are too few rows, or an assumption is false."""


@dataclass(frozen=True, repr=False, eq=False)
class Grades(Result):
    """How each sensor errs: reading ≈ offset + gain × signal + noise, with the signal on the first sensor's scale.

    Each interval has the shape of its estimate, after a first axis for the low and high ends.
    """

    noise_var: Array
    """In each sensor's own units. Divide by gain² to compare sensors."""
    gain: Array
    """1 for the first sensor."""
    offset: Array
    """0 for the first sensor."""
    noise_cov: Array
    """In the sensors' own units. It is an estimate, and may fail to be positive semi-definite."""
    noise_var_interval: Array
    """(2, sensors)."""
    gain_interval: Array
    """(2, sensors)."""
    offset_interval: Array
    """(2, sensors)."""
    noise_cov_interval: Array
    """(2, sensors, sensors)."""


@dataclass(frozen=True, repr=False, eq=False)
class Sparsest(Result):
    """The explanation of the differences that needs the least correlation."""

    noise_cov: Array
    """In the sensors' own units. Sampling error leaves small entries where the truth has zeros."""
    gain: Array
    """1 for the first sensor."""
    most_pairs: int
    """With exact moments, the answer is right if no more pairs than this are correlated (see `sparsest`)."""


@dataclass(frozen=True, repr=False, eq=False)
class Jackknife:
    """A fit on the first sensor's scale. Along a first axis, entry 0 uses every row and entry b omits block b."""

    gain: Array
    """Each sensor's gain, as in `Grades`."""
    offset: Array
    """Each sensor's offset, as in `Grades`."""
    spread: Array
    """The variance of each difference of two calibrated sensors."""
    cov: Array
    """The noise covariance that explains every spread. At a pair taken as unrelated, it is the model's misfit."""
    unrelated: Array
    """The pairs taken as unrelated, with no first axis."""
    joined: Array
    """Those of them that share enough rows to be used."""


def from_differences(readings: ArrayLike | Summary, *, correlated: Pairs = (), confidence: float = 0.95) -> Grades:
    """How noisy are sensors that share one scale, judging only by their differences?

    Solves Dᵢⱼ = Σᵢᵢ + Σⱼⱼ − 2Σᵢⱼ, with Σᵢⱼ = 0 for every pair not listed in `correlated` (by column name or
    position). Spare equations are used by weighted least squares. A pattern that is not `identifiable` is refused,
    and a negative variance is returned with a warning. `summarise` describes `readings` and the intervals.
    The assumption is not tested: an unlisted pair that shares its errors looks excellent, with narrow intervals.
    Remove fill values first, since a sensor that is a million times noisier than the rest blurs their estimates.

    >>> rng = np.random.default_rng(0)
    >>> readings = rng.uniform(0, 99, (50_000, 1)) + rng.normal(size=(50_000, 3)) * [1, 2, 3]
    >>> from_differences(readings).noise_var.round()
    array([1., 4., 9.])
    """
    return _fit(summary_of(readings, cancel_signal=True), correlated, confidence, fit_gain=False)


def extended(readings: ArrayLike | Summary, *, correlated: Pairs = (), confidence: float = 0.95) -> Grades:
    """What are the gain, offset and noise of each of three or more sensors?

    The ratio of two gains is cov(i, k) / cov(j, k), for any third sensor k whose noise is unrelated to theirs.
    The rest is `from_differences` on the rescaled readings. The graph of uncorrelated pairs must be `identifiable`,
    and connected too, which fixes the gains' signs. Every sensor must clearly follow the signal, and the first most
    of all: if a gain cannot be told from zero, the estimates that depend on it are unreliable, as are their intervals.

    >>> rng = np.random.default_rng(0)
    >>> readings = rng.normal(0, 9, (5000, 1)) * [1, 2, 3, -1] + rng.normal(size=(5000, 4))
    >>> extended(readings, correlated=[(0, 1)]).gain.round(1)
    array([ 1.,  2.,  3., -1.])
    """
    return _fit(summary_of(readings), correlated, confidence, fit_gain=True)


def triple(readings: ArrayLike | Summary, *, confidence: float = 0.95) -> Grades:
    """Triple collocation: `extended` for exactly three sensors, whose errors must be uncorrelated.

    The first has noise variance var(1) − cov(1, 2) cov(1, 3) / cov(2, 3), and likewise the others. Three sensors
    fit this model exactly, so they cannot test it.

    >>> rng = np.random.default_rng(0)
    >>> readings = rng.normal(0, 9, (50_000, 1)) * [1, 2, 1] + rng.normal(size=(50_000, 3)) * [1, 2, 3]
    >>> triple(readings).noise_var.round()
    array([1., 4., 9.])
    """
    summary = summary_of(readings)
    _checks.require(len(summary.names) == 3, "readings", "have three sensors (or use extended)", len(summary.names))
    return _fit(summary, (), confidence, fit_gain=True)


def sparsest(readings: ArrayLike | Summary, *, fit_gain: bool = False) -> Sparsest:
    """Which sensors share errors, if we know only that few do?

    Of all the matrices that match the differences, this finds one with the least total of absolute covariances.
    With n ≥ 5 sensors and exact moments, that is the truth whenever fewer than (n − 1)/2 pairs are correlated.
    Fewer sensors are refused. Gains are 1 unless `fit_gain`. It is a search and not a test: pass the suspects to
    `from_differences` or `extended` for intervals, allowing for the number of pairs searched. A sensor whose
    differences have over 100 times the median variance gets less say, and does not count towards n in the guarantee.

    >>> noise = np.random.default_rng(0).normal(size=(50_000, 5))
    >>> noise[:, 1] += noise[:, 0]
    >>> np.argwhere(np.triu(abs(sparsest(noise).noise_cov), 1) > 0.1).tolist()
    [[0, 1]]
    """
    summary = summary_of(readings, cancel_signal=not _checks.flag("fit_gain", fit_gain))
    n, moments = len(summary.names), summary.moments
    if n < 5:
        raise ValueError(
            "readings needs five or more sensors to find a correlated pair: three cannot reveal one, and among four "
            "it looks exactly like the opposite pair"
        )
    _require_overlap(summary, ~np.eye(n, dtype=bool))
    gain = np.ones((len(moments.cov), n))
    if fit_gain:
        _require_variation(summary)
        # For an uncorrelated pair, the log of the readings' correlation is a sum of two terms: the same search.
        _, _, var, cov = (part[0] for part in moments.pairs())
        tiny = np.finfo(float).tiny
        log_sd = np.log(np.maximum(var, tiny)) / 2
        logs = np.log(np.maximum(abs(cov), tiny)) - log_sd - log_sd.T
        misfit = abs(_solve.covariance(logs, _solve.least_absolute(logs)[0]))
        pairs = sorted(zip(*np.triu_indices(n, 1), strict=True), key=lambda pair: -misfit[pair])
        gain = _solve.gains(moments, uncorrelated(list(range(n)), pairs[: (n - 2) // 2]))
    spread = _solve.differences(moments, gain)[0]
    noise_var, n_heard = _solve.least_absolute(spread)
    noise_cov = _solve.covariance(spread, noise_var) * np.outer(gain[0], gain[0])
    _warn_if_negative(summary, np.diagonal(noise_cov), stacklevel=3)
    return Sparsest(noise_cov, gain[0], (n_heard - 2) // 2)


def jackknife(readings: ArrayLike | Summary, *, correlated: Pairs = (), fit_gain: bool = True) -> Jackknife:
    """The fit behind `extended` (or `from_differences`, without `fit_gain`), once for each block left out.

    Use it to put a jackknife interval on something made from the estimates, or to test the model's misfit.

    >>> readings = np.random.default_rng(0).normal(size=(500, 4))
    >>> jackknife(readings, fit_gain=False).cov.shape
    (11, 4, 4)
    """
    summary = summary_of(readings, cancel_signal=not _checks.flag("fit_gain", fit_gain))
    moments, n = summary.moments, len(summary.names)
    independent = uncorrelated(summary.names, correlated)
    _require_overlap(summary, ~independent)
    count = moments.pairs()[0].min(axis=0)
    overlap = count >= _resampling.LEAST_ROWS
    joined = independent & overlap
    solvable = reaches_odd_cycle(joined) & reachable(overlap)[0]
    if not solvable.all():
        raise ValueError(
            f"the noise of sensor {summary.names[solvable.argmin()]} cannot be identified: it must be linked to an odd "
            "cycle, such as a triangle, of uncorrelated sensors, and share rows with the rest at several times. "
            "Add an independent sensor or more rows, or list fewer pairs in correlated"
        )
    if fit_gain:
        _require_variation(summary)
    gain = _solve.gains(moments, joined) if fit_gain else np.ones((len(moments.cov), n))
    spread = _solve.differences(moments, gain)
    cov = _solve.covariance(spread, _solve.variances(spread, count * joined))
    return Jackknife(gain, _solve.offsets(moments, gain), spread, cov, independent, joined)


def _fit(summary: Summary, correlated: Pairs, confidence: float, *, fit_gain: bool) -> Grades:
    fit = jackknife(summary, correlated=correlated, fit_gain=fit_gain)
    gain, offset = fit.gain, fit.offset
    cov = np.where(fit.unrelated, 0, fit.cov) * (gain[:, :, None] * gain[:, None, :])
    typical_spread = np.sum(fit.spread[0] * fit.joined, axis=1) / fit.joined.sum(axis=1) * gain[0] ** 2
    freedom = _degrees_of_freedom(summary, fit)
    cov_interval = _resampling.interval(cov, freedom, confidence, scale=np.diag(typical_spread))
    gain_interval, offset_interval = (_resampling.interval(line, freedom[0], confidence) for line in (gain, offset))
    var, var_interval = np.diagonal(cov[0]).copy(), np.diagonal(cov_interval, axis1=1, axis2=2).copy()
    _warn_if_negative(summary, var, stacklevel=4)
    return Grades(var, gain[0], offset[0], cov[0], var_interval, gain_interval, offset_interval, cov_interval)


def _degrees_of_freedom(summary: Summary, fit: Jackknife) -> Array:
    """For each pair of sensors: those of the blocks, or fewer if the errors of either last too long for them."""
    calibrated = summary.bin_means / fit.gain[0][:, None]
    lags = _resampling.lag_one(calibrated - calibrated.mT)
    lag = np.sum(lags * fit.joined, axis=1) / fit.joined.sum(axis=1)
    freedom = _resampling.stretches(_resampling.N_BINS, lag) / STRETCHES_PER_BLOCK
    return np.asarray(np.clip(np.minimum.outer(freedom, freedom), 1, summary.moments.degrees_of_freedom))


def _require_overlap(summary: Summary, needed: Array) -> None:
    lacking = np.argwhere(needed & (summary.moments.pairs()[0].min(axis=0) < _resampling.LEAST_ROWS))
    if len(lacking):
        sensors = " and ".join(f"sensor {summary.names[k]}" for k in np.unique(lacking[0]))
        raise ValueError(f"readings has too few rows with {sensors}, or has them all in one short run")


def _require_variation(summary: Summary) -> None:
    constant = np.einsum("iii->i", summary.moments.cov[0]) <= 0
    if constant.any():
        raise ValueError(f"readings from sensor {summary.names[constant.argmax()]} never change, so it has no gain")


def _warn_if_negative(summary: Summary, noise_var: Array, *, stacklevel: int) -> None:
    negative = [name for name, var in zip(summary.names, noise_var, strict=True) if var < 0]
    if negative:
        warnings.warn(
            f"The noise variance came out negative for sensors {negative}. Either it is too small to measure with "
            "these rows (its interval then reaches above 0), or an assumption is false, such as uncorrelated errors.",
            NegativeVarianceWarning,
            stacklevel=stacklevel,
        )
