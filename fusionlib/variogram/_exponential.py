"""An exponential curve fitted to measured semivariances."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from .. import _checks
from .._arrays import Array
from .._result import Result


@dataclass(frozen=True, repr=False, eq=False)
class Exponential(Result):
    """The curve γ(d) = nugget + (sill − nugget)(1 − exp(−d/λ)), for d > 0."""

    sill: float
    """The plateau of the semivariance, which is the variance σ². The variogram 2γ levels off at twice this."""
    length_scale: float
    """λ. The curve has made 63.2% of its rise at λ, and 95% at 3λ, which some packages call the range."""
    nugget: float
    """The part of the variance that even the closest neighbours do not share."""


def fit_exponential(
    lags: ArrayLike, semivariance: ArrayLike, *, weights: ArrayLike | None = None, nugget: bool = False
) -> Exponential:
    """Which curve sill · (1 − exp(−d/λ)) passes closest to these semivariances, by least squares?

    With ``nugget=True`` it may start above zero. `weights` multiply the squared misfits; ``n_pairs / lags**2``
    is a common choice that favours the short lags. NaN semivariances and lags of 0 are skipped.

    If the values are flat from the start, or never bend towards a plateau, they hold no length and are refused.
    A warning comes with a λ beyond the last lag, or a curve that is within 5% of its sill at the first.

    >>> lags = np.arange(1, 30)
    >>> fit_exponential(lags, 3 * (1 - np.exp(-lags / 5)))
    Exponential
      sill          3
      length_scale  5
      nugget        0
    """
    x, y = _checks.non_negative("lags", lags), _checks.real("semivariance", semivariance, missing=True)
    w = np.ones_like(x) if weights is None else _checks.non_negative("weights", weights)
    if x.ndim != 1 or not x.shape == y.shape == w.shape:
        raise ValueError(f"lags, semivariance and weights must be lists of one length: {x.shape}, {y.shape}, {w.shape}")
    used = (x > 0) & (w > 0) & ~np.isnan(y)
    x, y, w = x[used], y[used], w[used]
    n_heights, n_lags = 1 + _checks.flag("nugget", nugget), len(np.unique(x))
    _checks.require(n_lags > n_heights, "lags", f"hold {n_heights + 1} or more different, usable distances", n_lags)
    _checks.require(y.max() > 0, "semivariance", "be positive at some lag", y.max())
    root_w, target = np.sqrt(w / w.max()), y / y.max()

    def heights_and_misfit(log_length: float) -> tuple[Array, float]:
        # Once λ is fixed the problem is linear, so the search is over λ alone.
        shapes = np.column_stack([-np.expm1(-x / x.max() / np.exp(log_length)), np.ones_like(x)])[:, :n_heights]
        heights, misfit = optimize.nnls(shapes * root_w[:, None], target * root_w)
        return heights * y.max(), misfit**2

    trials = np.linspace(np.log(x.min() / x.max() / 10), np.log(100), 100)
    misfits = np.array([heights_and_misfit(trial)[1] for trial in trials])
    best = int(np.argmax(misfits <= misfits.min() * (1 + _checks.ROUNDING) + 1e-24))  # of ties, the shortest
    if best == 0:
        raise ValueError("semivariance does not rise, so any length is below the first lag: measure closer pairs")
    if best == len(trials) - 1:
        raise ValueError("semivariance shows no plateau: measure longer lags, or remove a trend first")
    search = optimize.minimize_scalar(
        lambda trial: heights_and_misfit(trial)[1], bounds=trials[[best - 1, best + 1]], options={"xatol": 1e-10}
    )
    heights, length = heights_and_misfit(search.x)[0], float(x.max() * np.exp(search.x))
    if length > x.max():
        warnings.warn(f"length_scale {length:.3g} is an extrapolation beyond the last lag, {x.max():.3g}", stacklevel=2)
    elif heights[0] * np.exp(-x.min() / length) < 0.05 * heights.sum():
        warnings.warn("the curve is within 5% of its sill at the first lag, so length_scale may be noise", stacklevel=2)
    return Exponential(float(heights.sum()), length, float(heights[1:].sum()))
