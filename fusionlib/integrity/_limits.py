"""What the geometry allows, before any readings are taken."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use
from numpy.typing import ArrayLike
from scipy import optimize, special

from .. import _checks
from .._arrays import Array
from .._result import Result
from ._epochs import NO_FIT, Epochs, matrices, rate
from ._fit import Fit


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Result):
    """How large a single fault can hide, and what it can do."""

    sd: Array
    """The error sd of each unknown when nothing is faulty."""
    redundancy: Array
    """For each reading, the share of a bias that stays in its own residual. They sum to n − k."""
    detectable_bias: Array
    """For each reading, the smallest bias that is missed no more often than `miss_rate`. Infinite if none is."""
    protection_level: Array
    """For each unknown, an error that is exceeded without an alarm no more often than `miss_rate`."""
    valid: bool | Array
    """Whether the readings fix the unknowns. Where they do not, the other fields are NaN."""


def dilution(observation: ArrayLike) -> Array:
    """By what factor does the geometry magnify equal, independent errors?

    The dilution of precision of each unknown is the square root of its diagonal entry in (GᵀG)⁻¹. Add these in
    squares for several: the horizontal dilution is the hypotenuse of the eastward and northward ones.

    `observation` is (n, k) or (epochs, n, k), with NaN in the row of a missing reading. If it does not fix all the
    unknowns, every one is given as infinite.

    >>> dilution(np.ones((4, 1))).tolist()
    [0.5]
    """

    def work(observation: Array, _: Array, weights: Array) -> dict[str, Array]:
        fit = Fit(observation, weights)
        return {"sd": np.hypot.reduce(fit.inverse, initial=0), "valid": fit.valid}

    matrix = matrices("observation", observation)
    sd = Epochs(("observation", "readings"), matrix, np.zeros(matrix.shape[-2]), 1).run(work, refusal=None)["sd"]
    return np.where(np.isnan(sd), np.inf, sd)


def limits(
    observation: ArrayLike,
    *,
    noise_sd: ArrayLike,
    false_alarm_rate: float,
    miss_rate: float,
    present: ArrayLike | None = None,
) -> Limits:
    """How large a fault could `check` miss, and how wrong could the estimate then be?

    A bias b in reading i makes the statistic T non-central χ², with non-centrality rᵢ(b/σᵢ)², where rᵢ is the
    redundancy. If a non-centrality of λ is missed with probability β (`miss_rate`), the smallest detectable bias is
    bᵢ = σᵢ√(λ/rᵢ).

    The protection level of unknown j is Lⱼ = maxᵢ abs(Kⱼᵢ) bᵢ + c√Pⱼⱼ, where K and P are the fit's gain and
    covariance, and Gaussian noise exceeds c sds, in either direction, with probability β. It is a safe bound, not
    the tightest, for a bias of any size in at most one reading. It says nothing of several faults, nor of the
    estimate after an exclusion.

    Shapes are as for `check`. `present`, (n,) or (epochs, n), is true for the readings that each epoch has. The
    redundancy and detectable bias of a missing one are NaN.

    >>> best = limits(np.ones((5, 1)), noise_sd=1, false_alarm_rate=0.001, miss_rate=0.01)
    >>> best.detectable_bias.round(2).tolist(), best.protection_level.round(2).tolist()
    ([7.08, 7.08, 7.08, 7.08, 7.08], [2.57])
    """
    matrix = matrices("observation", observation)
    false_alarm_rate, miss_rate = rate("false_alarm_rate", false_alarm_rate), rate("miss_rate", miss_rate)
    _checks.same_order(present=present, noise_sd=noise_sd)
    epochs = Epochs(("observation", "present"), matrix, _gaps(present, matrix.shape[-2]), noise_sd)

    def work(observation: Array, _: Array, weights: Array) -> dict[str, Array]:
        fit = Fit(observation, weights)
        redundancy, sd, gain = fit.redundancy(), np.hypot.reduce(fit.inverse, initial=0), abs(fit.gain())
        spares, which = np.unique(fit.spare, return_inverse=True)
        visible = np.array([_visible_shift(max(int(spare), 1), false_alarm_rate, miss_rate) for spare in spares])
        hidden = np.divide(
            visible[which], np.sqrt(redundancy), out=np.full(weights.shape, np.inf), where=redundancy > 0
        )
        # An unchecked reading does no harm to an unknown that does not depend on it.
        shift = gain * np.where(gain > fit.rounding * sd[:, None], hidden, 0)
        weights = np.where(weights > 0, weights, np.nan)
        return {
            "sd": sd,
            "redundancy": np.where(np.isnan(weights), np.nan, redundancy),
            "detectable_bias": hidden / weights,
            "protection_level": shift.max(axis=1) - special.ndtri(miss_rate / 2) * sd,
            "valid": fit.valid,
        }

    return Limits(**epochs.run(work, refusal=NO_FIT))


def _gaps(present: ArrayLike | None, n_readings: int) -> Array:
    """Stand-in readings: 0 where present and NaN where not."""
    if present is None:
        return np.zeros(n_readings)
    marks = _checks.real("present", present)
    _checks.require((marks == 0) | (marks == 1), "present", "be true or false", marks)
    return np.where(marks == 1, 0, np.nan)


@lru_cache(maxsize=1024)
def _visible_shift(spare: int, false_alarm_rate: float, miss_rate: float) -> float:
    """√λ: the length of the shift in the standardised residuals that is missed with probability `miss_rate`."""
    threshold = special.chdtri(spare, false_alarm_rate)

    def excess(shift: float) -> float:
        return float(scipy.stats.ncx2.cdf(threshold, spare, shift**2) - miss_rate)

    if excess(0) <= 0:  # false alarms alone are frequent enough
        return 0.0
    enough = np.sqrt(threshold) - special.ndtri(miss_rate) + 1  # even for a test that looks only along the shift
    return float(optimize.brentq(excess, 0, enough))
