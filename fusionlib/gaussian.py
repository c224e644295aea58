"""Sensors that read one quantity with Gaussian errors, which may be correlated.

Each reading is the truth plus noise: Z = X·1 + N, where N has mean zero and covariance Σ (`noise_cov`)
and is independent of X. One number sums up the sensors, their joint precision J = 1ᵀΣ⁻¹1.
`limits` says how well they can do, and `fuse` does it. `posterior` takes the same question to a state with
several components, of which each sensor reads its own mixture.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _linear, information
from ._arrays import Array, Values, plain
from ._patterns import row_patterns
from ._result import BITS, Result

__all__ = ["Estimate", "Limits", "Posterior", "fuse", "limits", "posterior"]


@dataclass(frozen=True, repr=False, eq=False)
class Limits(Result):
    """The best that a set of sensors can do."""

    weights: Array
    """The weight of each reading. The prior mean gets the rest, 1 − sum(weights)."""
    mmse: Values
    """The least mean squared error of any estimator."""
    information: Values = field(metadata=BITS)
    """What the readings tell about the truth, in bits."""


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Result):
    """A fused estimate for each row of readings."""

    mean: Values
    """The estimate."""
    var: Values
    """The variance of its error."""


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Result):
    """What is known about a state with several components, once the readings are in."""

    cov: Array
    """The covariance of the best estimate's error. Its trace is the least mean squared error."""
    gain: Array
    """The best estimate is ``prior_mean + gain @ (readings - observation @ prior_mean)``."""
    information: Values = field(metadata=BITS)
    """What the readings tell about the whole state, in bits."""


def limits(noise_cov: ArrayLike, *, prior_var: ArrayLike) -> Limits:
    """How well can these sensors pin down a Gaussian quantity of variance v (`prior_var`)?

    MMSE = 1 / (1/v + J), information = ½ log₂(1 + vJ) and weights = MMSE · Σ⁻¹1.
    With ``prior_var=numpy.inf`` this is the best unbiased estimate, and the information is infinite.

    `noise_cov` is (n, n), or a stack (..., n, n) whose leading axes broadcast with `prior_var`. It may be
    singular: if the noise can be cancelled the error is 0, and of equally good weights you get the shortest.
    A cancellation that is finer than the rounding of `noise_cov` (about 1e-7 of a standard deviation) is not used.

    >>> limits([[1, 0], [0, 4]], prior_var=4)
    Limits
      weights      [0.6667, 0.1667]
      mmse         0.6667
      information  1.292 bits
    """
    weights, noise_var = _linear.best_unbiased(_checks.covariance("noise_cov", noise_cov, stacked=True))
    noise_var, prior = _checks.together(
        noise_cov=noise_var, prior_var=_checks.non_negative("prior_var", prior_var, infinite=True)
    )
    share, mmse = _linear.condition(prior, noise_var)
    bits = information.gaussian_in_gaussian_noise(prior_var=prior, noise_var=noise_var)
    return Limits(share[..., None] * weights, plain(mmse), bits)


def fuse(
    readings: ArrayLike,
    noise_cov: ArrayLike,
    *,
    prior_mean: ArrayLike | None = None,
    prior_var: ArrayLike | None = None,
) -> Estimate:
    """What is the best estimate from each row of readings?

    Each row is weighted as in `limits`, using the sensors that it has; NaN is a missing reading. That a
    reading is missing is assumed to say nothing about the truth. There is no prior unless you give both
    `prior_mean` and `prior_var`, and without one a row with no readings is refused.

    `readings` is (rows, n), or (n,) for one row, and `noise_cov` is (n, n) in the same sensor order.
    The prior is one number, or one for each row.

    >>> fuse([[10, 15], [np.nan, 15]], np.diag([1, 4]))
    Estimate
      mean  [11, 15]
      var   [0.8, 4]
    """
    cov = _checks.covariance("noise_cov", noise_cov)
    values = _checks.real("readings", readings, missing=True)
    if values.ndim not in (1, 2) or values.shape[-1] != len(cov):
        raise ValueError(
            f"readings must have a column for each of the {len(cov)} sensors in noise_cov, but has shape {values.shape}"
        )
    _checks.same_order(readings=readings, noise_cov=noise_cov)
    mean, var = _prior(prior_mean, prior_var, shape=values.shape[:-1])

    unbiased, noise_var = _fuse_rows(np.atleast_2d(values), cov)
    unknown = np.isinf(noise_var) & np.isinf(var)
    if unknown.any():
        raise ValueError(
            f"readings has nothing in row {unknown.argmax()} (counting from 0; {unknown.sum()} such in all): "
            "drop the empty rows, or give prior_mean and prior_var"
        )
    share, var = _linear.condition(var, noise_var)
    mean = share * unbiased + (1 - share) * mean
    return Estimate(plain(mean.reshape(values.shape[:-1])), plain(var.reshape(values.shape[:-1])))


def posterior(observation: ArrayLike, noise_cov: ArrayLike, *, prior_cov: ArrayLike) -> Posterior:
    """How well can these sensors pin down a Gaussian state with several components?

    The readings are Z = GX + N. Each row of G (`observation`) is the mixture that one sensor reads, X has
    covariance V (`prior_cov`), and N is Gaussian and independent of X. Then `cov` is P = (V⁻¹ + GᵀΣ⁻¹G)⁻¹,
    `gain` is K = PGᵀΣ⁻¹ and `information` is ½ log₂(det V / det P). None depends on the values read.

    `observation` is (n, d), `noise_cov` (n, n) and `prior_cov` (d, d). Each may be a stack, and the leading
    axes broadcast. The gain is (..., d, n). Both covariances may be singular, with rounding treated as in
    `limits`. Learning any uncertain direction exactly is infinite information. If several gains are equally
    good you get one of them, and copies of a sensor share their weight equally.

    >>> posterior([[1, 0], [0, 1]], np.diag([1, 3]), prior_cov=np.eye(2))
    Posterior
      cov          [[0.5, 0],
                    [0, 0.75]]
      gain         [[0.5, 0],
                    [0, 0.25]]
      information  0.7075 bits
    """
    rows = _checks.real("observation", observation)
    noise = _checks.covariance("noise_cov", noise_cov, stacked=True)
    prior = _checks.covariance("prior_cov", prior_cov, stacked=True)
    if rows.shape[-2:] != (noise.shape[-1], prior.shape[-1]):
        raise ValueError(
            f"observation must have a row for each of the {noise.shape[-1]} sensors in noise_cov and a column for "
            f"each of the {prior.shape[-1]} components in prior_cov, but has shape {rows.shape}"
        )
    _checks.together(observation=rows[..., 0, 0], noise_cov=noise[..., 0, 0], prior_cov=prior[..., 0, 0])
    _checks.same_order(observation=observation, prior_cov=prior_cov)
    _checks.same_order(observation=getattr(observation, "T", None), noise_cov=noise_cov)
    with _checks.no_overflow("the signal (observation and prior_cov), alone or against noise_cov,"):
        cov, gain, nats = _linear.condition_vector(rows, noise, prior)
    return Posterior(cov, gain, plain(nats / information.NATS_PER_BIT))


def _fuse_rows(readings: Array, noise_cov: Array) -> tuple[Array, Array]:
    """Each row's best unbiased estimate and its variance, solving once for each pattern of gaps."""
    present = ~np.isnan(readings)
    example, pattern = row_patterns(present)
    patterns = present[example]

    weights, var = np.zeros(patterns.shape), np.full(len(patterns), np.inf)
    usable = patterns.any(axis=1)
    weights[usable], var[usable] = _linear.best_unbiased_with_gaps(noise_cov, patterns[usable])
    return np.einsum("ij,ij->i", weights[pattern], np.where(present, readings, 0)), var[pattern]


def _prior(prior_mean: ArrayLike | None, prior_var: ArrayLike | None, shape: tuple[int, ...]) -> tuple[Array, Array]:
    var = _checks.non_negative("prior_var", np.inf if prior_var is None else prior_var, infinite=True)
    if prior_var is None and prior_mean is not None:
        raise ValueError("prior_mean needs a prior_var, to say how far to trust it")
    if prior_mean is None and np.isfinite(var).any():
        raise ValueError("prior_var needs a prior_mean, to say where the prior is centred")
    mean = _checks.real("prior_mean", 0 if prior_mean is None else prior_mean)
    for name, array in [("prior_mean", mean), ("prior_var", var)]:
        if array.shape not in ((), shape):
            raise ValueError(f"{name} must be one number or one for each row, but has shape {array.shape}")
    return mean, var
